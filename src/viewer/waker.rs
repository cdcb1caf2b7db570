//! Waking the event loop from other threads.

use winit::event_loop::EventLoopProxy;

/// Wakes the event loop to draw a frame, from any thread.
#[derive(Clone)]
pub struct Waker(pub EventLoopProxy<()>);

impl Waker {
    pub fn wake(&self) {
        // A loop that has ended needs no frame.
        let _ = self.0.send_event(());
    }
}
