//! The report of `compare`: one view, by each pipeline.

use std::fmt::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::html::{Escaped, FLIP_LEGEND, Page, figure};
use crate::Picture;

/// The results of rendering one view with several pipelines.
pub struct Report<'a> {
    pub title: &'a str,
    pub device: &'a str,
    /// Whether all the pipelines agree.
    pub same: bool,
    pub pipelines: Vec<Pipeline<'a>>,
    pub unavailable: Vec<Unavailable<'a>>,
}

pub struct Pipeline<'a> {
    pub name: String,
    pub picture: &'a Picture,
    pub milliseconds: f64,
    /// The comparison with the reference pipeline, or `None` for the reference itself.
    pub comparison: Option<Comparison>,
}

pub struct Comparison {
    pub heatmap: Picture,
    /// The fraction of covered pixels that see the same triangle as the reference.
    pub same_triangle: f64,
    /// The fraction of covered pixels that have the same depth as the reference.
    pub same_depth: f64,
    pub mean_flip: f32,
    /// Why the pipeline disagrees with the reference, or `None` if it agrees.
    pub fault: Option<String>,
    /// Why the pipeline is judged only by depth and IDs, or `None` if its colours are judged too.
    pub unjudged_reason: Option<String>,
}

pub struct Unavailable<'a> {
    pub name: String,
    pub reason: &'a str,
}

/// The headline of a comparison of `count` pipelines. Unless `judges_color`, agreement is reported
/// as "the same surfaces" and not as "one picture".
pub fn verdict(is_same: bool, count: usize, judges_color: bool) -> String {
    if !is_same {
        return "The pipelines disagree".into();
    }
    let what = if judges_color { "one picture" } else { "the same surfaces" };
    format!("{count} pipelines, {what}")
}

impl Report<'_> {
    /// Writes `index.html` in `folder`, which is made if need be.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.page()?.save(folder)
    }

    fn page(&self) -> Result<Page> {
        let mut comparisons = self.pipelines.iter().flat_map(|pipeline| &pipeline.comparison);
        let judges_color = comparisons.all(|comparison| comparison.unjudged_reason.is_none());
        let (mut rows, mut sections) = (String::new(), String::new());
        let slowest = self.pipelines.iter().map(|p| p.milliseconds).fold(1e-9, f64::max);
        for (index, pipeline) in self.pipelines.iter().enumerate() {
            pipeline.row(&mut rows, index, slowest)?;
            pipeline.section(&mut sections, index)?;
        }
        for Unavailable { name, reason } in &self.unavailable {
            let (name, reason) = (Escaped(name), Escaped(reason));
            writeln!(
                rows,
                r#"<tr class="unavailable"><th scope="row">{name}</th>
<td colspan="5">Unavailable: {reason}</td></tr>"#
            )?;
        }
        Ok(Page {
            subject: "pipelines",
            title: self.title.into(),
            is_same: self.same,
            verdict: verdict(self.same, self.pipelines.len(), judges_color),
            remark: format!("on {}", self.device),
            columns: r#"<th>Pipeline</th><th>Verdict</th><th class="number">Same triangle</th>
<th class="number">Same depth</th><th class="number">Mean FLIP</th><th class="number">Time</th>"#,
            note: "Each pipeline is compared with the reference.",
            rows,
            sections,
        })
    }
}

impl Pipeline<'_> {
    fn badge(&self) -> String {
        let word = match &self.comparison {
            None => "reference",
            Some(Comparison { fault: None, .. }) => "same",
            Some(_) => "different",
        };
        format!(r#"<span class="badge {word}">{word}</span>"#)
    }

    fn row(&self, html: &mut String, index: usize, slowest: f64) -> fmt::Result {
        let (name, badge, time) = (Escaped(&self.name), self.badge(), self.milliseconds);
        write!(html, r##"<tr><th scope="row"><a href="#p{index}">{name}</a></th>"##)?;
        write!(html, "<td>{badge}</td>")?;
        let figures = self.comparison.as_ref().map_or(["–"; 3].map(String::from), |c| {
            [percent(c.same_triangle), percent(c.same_depth), format!("{:.6}", c.mean_flip)]
        });
        for figure in figures {
            write!(html, r#"<td class="number">{figure}</td>"#)?;
        }
        let bar = format!(r#"<i style="width:{:.1}%"></i>"#, 100.0 * time / slowest);
        writeln!(html, r#"<td class="number time">{time:.1} ms{bar}</td></tr>"#)
    }

    fn section(&self, html: &mut String, index: usize) -> Result<()> {
        let name = Escaped(&self.name);
        writeln!(html, r#"<section id="p{index}"><h2>{name} {}</h2>"#, self.badge())?;
        if let Some(Comparison { unjudged_reason: Some(unjudged_reason), .. }) = &self.comparison {
            writeln!(html, "<p>Judged only by depth and IDs: {}</p>", Escaped(unjudged_reason))?;
        }
        if let Some(Comparison { fault: Some(fault), .. }) = &self.comparison {
            writeln!(html, r#"<p class="fault">{}</p>"#, Escaped(fault))?;
        }
        writeln!(html, r#"<div class="figures">"#)?;
        figure(html, self.picture, &format!("The picture from {name}"), "")?;
        if let Some(comparison) = &self.comparison {
            figure(html, &comparison.heatmap, "Its FLIP error against the reference", FLIP_LEGEND)?;
        }
        Ok(writeln!(html, "</div></section>")?)
    }
}

/// Formats a fraction as a percentage, rounded down so that only full agreement reads as 100.
fn percent(fraction: f64) -> String {
    format!("{:.3} %", (fraction * 1e5 + 1e-6).floor() / 1e3)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;
    use crate::file;
    use crate::testing::listing;

    fn report<'a>(text: &'a str, picture: &'a Picture) -> Report<'a> {
        let comparison = Comparison {
            heatmap: picture.clone(),
            same_triangle: 0.999_999_9,
            same_depth: 1.0,
            mean_flip: 0.25,
            fault: Some(text.to_owned()),
            unjudged_reason: Some(text.to_owned()),
        };
        let pipeline =
            |comparison| Pipeline { name: text.into(), picture, milliseconds: 12.5, comparison };
        Report {
            title: text,
            device: text,
            same: false,
            pipelines: vec![pipeline(None), pipeline(Some(comparison))],
            unavailable: vec![Unavailable { name: text.into(), reason: text }],
        }
    }

    fn pixel() -> Picture {
        crate::from_rgba8(1, 1, vec![[1, 2, 3, 255]])
    }

    #[test]
    fn the_page_is_one_file_with_its_pictures_and_figures() {
        let (root, picture) = (tempfile::tempdir().unwrap(), pixel());
        let folder = root.path().join("not/yet");
        report("plain", &picture).save(&folder).unwrap();
        assert_eq!(listing(&folder), ["index.html"]);

        let page = fs::read_to_string(folder.join("index.html")).unwrap();
        let png = BASE64_STANDARD.encode(file::encode_png(&picture).unwrap());
        assert_eq!(page.matches(&format!(r#"src="data:image/png;base64,{png}""#)).count(), 3);
        assert_eq!(page.matches("src=").count(), 3);
        for text in ["disagree", "99.999 %", "100.000 %", "0.250000", "12.5 ms", "Unavailable"] {
            assert!(page.contains(text), "{text}");
        }
    }

    #[test]
    fn users_text_stays_text() {
        let page = report(r#""><script>{rows}&"#, &pixel()).page().unwrap().to_string();
        assert!(!page.contains("<script"));
        assert!(page.contains("<h1>&#34;&#62;&#60;script&#62;{rows}&#38;</h1>"));
    }

    #[test]
    fn a_file_in_the_folders_place_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = report("plain", &pixel()).save(file.path()).unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("cannot write {}", file.path().join("index.html").display())
        );
    }
}
