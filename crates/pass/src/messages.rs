//! Rewrites the compilers' messages in the terms of the user's file.

use crate::compile::{GENERATED, Job, Language, USER};
use crate::description::{ImageKind, PassKind};
use crate::library::is_identifier;
use crate::prelude::prelude;

/// The name prefixes of the functions that are generated from the block.
const FUNCTION_PREFIXES: [&str; 7] =
    ["load_", "sample_", "store_", "size_", "add_", "trace_", "light_"];

impl Job<'_> {
    /// Rewrites a compiler's messages, so that each is one line that starts with the user's `FILE:LINE`.
    pub(crate) fn reword(&self, messages: &str) -> String {
        let lines = Vec::from_iter(messages.lines());
        let located = lines.iter().enumerate().filter_map(|(index, line)| match self.language {
            Language::Glsl => {
                line.split_once(": ").map(|(place, message)| (place, message.to_owned()))
            }
            // Slang gives the place on the next line, and more detail under the quoted source.
            Language::Slang => {
                let place = lines
                    .get(index + 1)?
                    .trim()
                    .strip_prefix("--> ")
                    .filter(|_| line.starts_with(['e', 'w']))?;
                let (severity, message) = (line.split('[').next()?, line.split_once(": ")?.1);
                let detail = lines.get(index + 4).and_then(|line| Some(line.rsplit_once("^ ")?.1));
                Some((
                    place.rsplit_once(':')?.0,
                    format!("{severity}: {}", detail.unwrap_or(message)),
                ))
            }
        });
        let (ours, theirs): (Vec<_>, Vec<_>) =
            located.partition(|(place, _)| place.contains(GENERATED));
        let user_file = |place: &str| {
            place.split_once(USER).map_or(place.into(), |(_, rest)| {
                self.source.path.clone() + &rest[rest.find(':').unwrap_or(rest.len())..]
            })
        };
        let mut reworded = Vec::from_iter(theirs.iter().map(|(place, message)| {
            format!("{}: {}", user_file(place), message.trim_start_matches("error: "))
        }));
        reworded.dedup();
        // An error in the generated code comes from the block, or follows from one in the user's code.
        let is_error = |(_, message): &&(&str, String)| message.starts_with("error");
        match (theirs.iter().find(is_error), ours.iter().find(is_error)) {
            (Some((_, message)), _) => reworded.extend(self.hint(message)),
            (None, Some((_, message))) => reworded.push(self.unclosed_brace().unwrap_or(format!(
                "{}: {}\n  {}",
                self.pass.place,
                message.trim_start_matches("error: "),
                self.expectation()
            ))),
            (None, None) => {}
        }
        if reworded.is_empty() && messages.contains("error") {
            return format!("{}: {messages}\n  {}", self.pass.place, self.expectation());
        }
        reworded.join("\n")
    }

    /// The likely cause of an error about a function that the compiler does not know.
    fn hint(&self, message: &str) -> Option<String> {
        let name = message.split('\'').nth(1)?;
        if ["dFd", "fwidth"].iter().any(|prefix| name.starts_with(prefix)) {
            return Some(
                "  only a fragment shader has derivatives; load the neighbouring pixels".into(),
            );
        }
        FUNCTION_PREFIXES.iter().find(|&prefix| name.starts_with(prefix))?;
        let prelude = prelude(self.block, self.pass);
        if prelude.split(|c| !is_identifier(c)).any(|word| word.strip_prefix("api_") == Some(name))
        {
            return Some(
                "  load_ and store_ take a pixel in integers, and sample_ a uv in floats".into(),
            );
        }
        let foreign = self.pass.reads.iter().filter(|image| image.what == ImageKind::Foreign);
        let foreign = foreign.map(|image| {
            format!("\n  `{}` is no AOV, and so is taken for an earlier file's image", image.name)
        });
        Some(format!(
            "  such a function exists only if the block has its image in `reads`, `history` or `writes`, or its part of the scene in `uses`{}",
            String::from_iter(foreign)
        ))
    }

    /// The error of code that ends inside braces, which a compiler notices only in the generated code after it.
    fn unclosed_brace(&self) -> Option<String> {
        let mut open = Vec::new();
        for (line, text) in (1..).zip(self.source.text.lines()) {
            for c in text.split("//").next()?.chars() {
                match c {
                    '{' => open.push(line),
                    '}' => _ = open.pop(),
                    _ => {}
                }
            }
        }
        Some(format!("{}:{}: this {{ has no }}", self.source.path, open.first()?))
    }

    /// What the block leads the generated code to expect of the user's.
    fn expectation(&self) -> String {
        let (prefix, function, stage) = (
            self.pass.writes[0].what.format(self.block.at).type_prefix(),
            self.pass.function(),
            self.stage,
        );
        let definition = match (self.pass.kind, self.language) {
            (PassKind::Pixels, Language::Glsl) => format!("{prefix}vec4 {function}(ivec2 pixel)"),
            (PassKind::Pixels, Language::Slang) => format!(
                "{}4 {function}(int2 pixel)",
                if prefix.is_empty() { "float".into() } else { prefix.replace('i', "") + "int" }
            ),
            (PassKind::Raster(_), Language::Slang) => format!("{stage}_main"),
            _ => format!("one main for the {stage} stage"),
        };
        format!("the file must define {definition}, and no name in its block may be a keyword")
    }
}
