//! An image of the render graph that is shown in place of the picture.

use triptych_picture::Picture;

use crate::render::{Dump, DumpView};

#[derive(Default)]
pub struct Inspector {
    dump: Option<Dump>,
    view: DumpView,
    /// The image as it is shown, and the view that it was made with.
    shown: Option<(DumpView, Picture)>,
}

impl Inspector {
    pub fn set(&mut self, dump: Option<Dump>) {
        (self.dump, self.shown) = (dump, None);
    }

    pub fn parts(&mut self) -> (Option<&Dump>, &mut DumpView) {
        (self.dump.as_ref(), &mut self.view)
    }

    pub fn picture(&mut self) -> Option<&Picture> {
        let (dump, view) = (self.dump.as_ref()?, self.view);
        self.shown.take_if(|(made_with, _)| *made_with != view);
        Some(&self.shown.get_or_insert_with(|| (view, dump.to_picture(view))).1)
    }
}
