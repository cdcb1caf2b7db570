//! Tests that the guards which every other test relies on do notice a fault.

use std::sync::Arc;

use ash::vk;

use super::{Adapter, Buffer, Device, Features, Instance, Location, Slot};
use crate::shared::StorageIndex;

fn device() -> Arc<Device> {
    let instance = Instance::new(true).unwrap();
    let selector = std::env::var("TRIPTYCH_TEST_DEVICE").ok();
    let adapter =
        Adapter::choose(&Adapter::all(&instance).unwrap(), selector.as_deref()).unwrap().clone();
    Device::new(instance, adapter, Features::default()).unwrap()
}

fn buffer(device: &Arc<Device>) -> Buffer {
    Buffer::new(device, "probe", 64, vk::BufferUsageFlags::TRANSFER_DST, Location::GpuOnly).unwrap()
}

#[test]
fn synchronization_validation_reports_a_missing_barrier() {
    let device = device();
    let buffer = buffer(&device);
    let fill_twice = |commands: &mut super::Commands| {
        (0..2).for_each(|word| commands.fill(&buffer, word));
        Ok(())
    };
    device.wait(device.submit(fill_twice).unwrap()).unwrap();
    let message = device.validation_messages().check().unwrap_err().to_string();
    assert!(message.contains("WRITE-AFTER-WRITE") && message.contains("probe"), "{message}");
}

#[test]
fn an_object_or_an_allocation_that_outlives_its_device_is_reported() {
    type Leak = fn(&Arc<Device>);
    let leaks: [(&str, Leak); 2] = [
        ("VkSemaphore", |device| {
            // SAFETY: the default is a valid semaphore.
            unsafe { device.raw.create_semaphore(&Default::default(), None) }.unwrap();
        }),
        ("outlived its device", |device| {
            let requirements =
                vk::MemoryRequirements { size: 64, alignment: 4, memory_type_bits: u32::MAX };
            drop(std::mem::take(
                &mut super::Memory::pool(device, "probe", requirements).unwrap().allocation,
            ));
        }),
    ];
    for (expected, leak) in leaks {
        let device = device();
        let validation_messages = device.validation_messages().clone();
        leak(&device);
        drop((buffer(&device), device));
        let message = validation_messages.check().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_slot_is_reused_only_once_the_submission_that_may_read_it_is_done() {
    let device = device();
    let reserve = || Slot::<StorageIndex>::reserve(&device).unwrap();
    let slot = reserve();
    let (index, mut reserved_in_flight) = (slot.index(), None);
    let submission = device.submit(|_| {
        drop(slot);
        reserved_in_flight = Some(reserve());
        Ok(())
    });
    assert_ne!(reserved_in_flight.as_ref().unwrap().index(), index);
    device.wait(submission.unwrap()).unwrap();
    assert_eq!(reserve().index(), index);
}
