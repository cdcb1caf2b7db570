//! Large images in huge pages, which spares the kernel most of their page faults.

/// A vector of zeros that is going to be written whole. Its memory is not committed until then.
pub fn zeroed_image<T: bytemuck::Zeroable>(length: usize) -> Vec<T> {
    let mut image = bytemuck::zeroed_vec(length);
    advise_huge_pages(&mut image);
    image
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no crate offers a safe way to give advice on memory of the heap")]
fn advise_huge_pages<T>(items: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let range = items.as_mut_ptr_range();
    let (start, end) =
        (range.start.addr().next_multiple_of(HUGE_PAGE), range.end.addr() / HUGE_PAGE * HUGE_PAGE);
    if start < end {
        let advice = rustix::mm::Advice::LinuxHugepage;
        // SAFETY: the pages lie within `items`, and this advice changes none of their contents.
        // A kernel without huge pages refuses it, which costs only time.
        _ = unsafe {
            rustix::mm::madvise(range.start.with_addr(start).cast(), end - start, advice)
        };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_: &mut [T]) {}
