//! The page, and the pieces of HTML, that the reports share.

use std::fmt::{self, Display, Write};
use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{Picture, file};

pub const FLIP_LEGEND: &str = r#"<span class="scale">0<i></i>1</span>"#;

/// A report's page. `title`, `verdict` and `remark` are text, and the other fields HTML.
pub struct Page {
    /// What has been compared.
    pub subject: &'static str,
    pub title: String,
    pub is_same: bool,
    pub verdict: String,
    pub remark: String,
    pub columns: &'static str,
    pub rows: String,
    pub note: &'static str,
    pub sections: String,
}

impl Page {
    /// Writes `index.html` in `folder`, which is made if need be.
    pub fn save(&self, folder: &Path) -> Result<()> {
        triptych_base::files::write_all(&[(
            &folder.join("index.html"),
            self.to_string().into_bytes(),
        )])
    }
}

impl Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            include_str!("page.html"),
            style = include_str!("style.css"),
            subject = self.subject,
            title = Escaped(&self.title),
            class = if self.is_same { "same" } else { "different" },
            verdict = Escaped(&self.verdict),
            remark = Escaped(&self.remark),
            columns = self.columns,
            rows = self.rows,
            note = self.note,
            sections = self.sections,
        )
    }
}

/// Writes a picture as a `<figure>`. Its hidden checkbox lets a click enlarge it without a script.
pub fn figure(html: &mut String, picture: &Picture, caption: &str, legend: &str) -> Result<()> {
    let png = BASE64_STANDARD.encode(file::encode_png(picture)?);
    let (width, height) = (picture.width, picture.height);
    Ok(writeln!(
        html,
        r#"<figure style="--width:{width}px"><label><input type="checkbox" aria-label="Enlarge">
<img width="{width}" height="{height}" alt="{caption}" src="data:image/png;base64,{png}"></label>
<figcaption>{caption}{legend}</figcaption></figure>"#
    )?)
}

/// Text that is HTML-escaped when displayed, for an element or an attribute.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            c => f.write_char(c),
        })
    }
}
