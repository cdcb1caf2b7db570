//! An image of the render graph that is shown in place of the picture.

use triptych_picture::Picture;

use crate::render::{Dump, DumpView};

#[derive(Default)]
pub struct Inspector {
    dump: Option<Dump>,
    view: DumpView,
    /// The image as it is shown, with the view and the range that it was made with.
    shown: Option<(DumpView, [f64; 2], Picture)>,
}

impl Inspector {
    pub fn set(&mut self, dump: Option<Dump>) {
        (self.dump, self.shown) = (dump, None);
    }

    pub fn reset_view(&mut self) {
        self.view = DumpView::default();
    }

    /// The image, the range of values that is shown of it, and the view to edit.
    pub fn parts(&mut self) -> Option<(&Dump, [f64; 2], &mut DumpView)> {
        self.picture()?;
        Some((self.dump.as_ref()?, self.shown.as_ref()?.1, &mut self.view))
    }

    pub fn picture(&mut self) -> Option<&Picture> {
        let (dump, view) = (self.dump.as_ref()?, self.view);
        self.shown.take_if(|(made_with, ..)| *made_with != view);
        let (.., picture) = self.shown.get_or_insert_with(|| {
            let range = dump.range(view);
            (view, range, dump.to_picture(DumpView { range: Some(range), ..view }))
        });
        Some(picture)
    }
}
