//! The report of `diff`: a row for each image, and the pictures of those that differ.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use triptych_base::error::{self, Classify, ErrorKind};

use super::html::{Escaped, FLIP_LEGEND, Page, figure};
use crate::{FileDifference, FolderDifference, Picture};

/// No more pictures are added to a page that has grown this long, so that a browser still opens it.
const MAX_SECTION_BYTES: usize = 64 << 20;

impl FolderDifference {
    /// Writes `index.html` in `folder`, which is made if need be. The page lists every image, and shows those
    /// that differ, the worst first.
    ///
    /// # Errors
    ///
    /// If the page cannot be written, or an image has become unreadable.
    pub fn save_report(&self, folder: impl AsRef<Path>) -> error::Result<()> {
        self.page().and_then(|page| page.save(folder.as_ref())).or_kind(ErrorKind::Io)
    }

    fn page(&self) -> Result<Page> {
        let mut files = Vec::from_iter(self.files());
        let badness = |file: &FileDifference| {
            f32::from(file.reason.is_some()) * 2.0 + file.mean_flip.unwrap_or(1.0)
        };
        files.sort_by(|a, b| badness(b).total_cmp(&badness(a)));
        let (mut rows, mut sections, mut unshown) = (String::new(), String::new(), 0);
        for (index, file) in files.iter().enumerate() {
            let is_wanted = file.reason.is_some() && file.mean_flip.is_some();
            let is_shown = is_wanted && sections.len() < MAX_SECTION_BYTES;
            unshown += usize::from(is_wanted && !is_shown);
            row(&mut rows, file, is_shown.then_some(index))?;
            if is_shown {
                self.section(&mut sections, file, index)?;
            }
        }
        let (count, different) =
            (files.len(), files.iter().filter(|file| file.reason.is_some()).count());
        Ok(Page {
            subject: "images",
            title: format!("{} and {}", self.roots[0].display(), self.roots[1].display()),
            is_same: different == 0,
            verdict: self.to_string(),
            remark: if unshown > 0 {
                format!("{unshown} of the {count} have no room for pictures")
            } else {
                String::new()
            },
            columns: r#"<th>Image</th><th>Verdict</th><th class="number">Mean FLIP</th><th class="number">Differing pixels</th><th>Reason</th>"#,
            note: "Images are paired by name, and those that differ come first.",
            rows,
            sections,
        })
    }

    fn section(&self, html: &mut String, file: &FileDifference, index: usize) -> Result<()> {
        let [Some(a), Some(b)] = &file.paths else { return Ok(()) };
        let (name, reason) =
            (file.name.to_string_lossy(), file.reason.as_deref().unwrap_or_default());
        writeln!(html, r#"<section id="f{index}"><h2>{}</h2>"#, Escaped(&name))?;
        writeln!(html, r#"<p class="fault">{}</p><div class="figures three">"#, Escaped(reason))?;
        let pictures = [Picture::load(a)?, Picture::load(b)?];
        for (picture, path) in pictures.iter().zip([a, b]) {
            figure(html, picture, &Escaped(&path.to_string_lossy()).to_string(), "")?;
        }
        let heatmap = pictures[0].diff_within(&pictures[1], &self.thresholds)?.heatmap();
        figure(html, &heatmap, "The FLIP error", FLIP_LEGEND)?;
        Ok(writeln!(html, "</div></section>")?)
    }
}

fn row(html: &mut String, file: &FileDifference, section: Option<usize>) -> std::fmt::Result {
    let name = Escaped(&file.name.to_string_lossy()).to_string();
    let name = section.map_or(name.clone(), |index| format!(r##"<a href="#f{index}">{name}</a>"##));
    let word = if file.reason.is_none() { "same" } else { "different" };
    let flip = file.mean_flip.map_or("–".into(), |flip| format!("{flip:.6}"));
    let pixels = file.differing_pixels.map_or("–".into(), |count| count.to_string());
    let reason = Escaped(file.reason.as_deref().unwrap_or_default());
    writeln!(
        html,
        r#"<tr><th scope="row">{name}</th><td><span class="badge {word}">{word}</span></td>
<td class="number">{flip}</td><td class="number">{pixels}</td><td>{reason}</td></tr>"#
    )
}
