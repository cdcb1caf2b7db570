//! Finds out what the columns of a table of points hold: by their names, or else by their values.

use glam::Vec3;

use crate::Warnings;

// Those with a colon are ParaView's.
const POSITION: [&[&str]; 3] = [
    &["x", "e", "east", "easting", "points:0"],
    &["y", "n", "north", "northing", "points:1"],
    &["z", "h", "height", "elevation", "altitude", "points:2"],
];
const COLOR: [&[&str]; 3] =
    [&["r", "red", "rf", "rgb:0"], &["g", "green", "gf", "rgb:1"], &["b", "blue", "bf", "rgb:2"]];
const NORMAL: [&[&str]; 3] = [
    &["nx", "normal_x", "normalx", "normals:0"],
    &["ny", "normal_y", "normaly", "normals:1"],
    &["nz", "normal_z", "normalz", "normals:2"],
];

/// The most columns without names that are searched for colours and normals.
const MAX_UNNAMED: usize = 8;

pub(super) struct Columns {
    pub count: usize,
    pub position: [usize; 3],
    /// The other columns that are worth keeping.
    pub others: Vec<usize>,
    /// If the columns have names: whether `others` start with a normal, and whether they end with a colour.
    named: Option<[bool; 2]>,
}

impl Columns {
    /// `names` are the lower-case fields of the line before a row of `count` fields.
    pub fn new(names: &[String], count: usize) -> Self {
        // A unit may follow a name, as in "x (m)" and "x[m]".
        let bare =
            |name: &'_ String| name.split([' ', '(', '[']).next().unwrap_or_default().to_owned();
        let find = |triple: [&[&str]; 3]| {
            let [a, b, c] =
                triple.map(|known| names.iter().position(|name| known.contains(&&*bare(name))));
            Some([a?, b?, c?]).filter(|_| names.len() == count)
        };
        let Some(position) = find(POSITION) else {
            // pandas leaves its index without a name.
            let first = usize::from(count > 3 && names.len() == count && names[0].is_empty());
            return Self {
                count,
                position: [0, 1, 2].map(|axis| first + axis),
                others: (first + 3..count).take(MAX_UNNAMED).collect(),
                named: None,
            };
        };
        let found = [find(NORMAL), find(COLOR)];
        Self {
            count,
            position,
            others: found.into_iter().flatten().flatten().collect(),
            named: Some(found.map(|found| found.is_some())),
        }
    }

    pub fn has_names(&self) -> bool {
        self.named.is_some()
    }

    /// The normals, and the colours from 0 to 1. `values` has each row's `others` in turn.
    pub fn interpret(
        &self,
        values: &[f32],
        extension: &str,
        warnings: &Warnings,
    ) -> (Vec<Vec3>, Vec<Vec3>) {
        let width = self.others.len();
        let triples =
            |first: usize| values.chunks(width).map(move |row| Vec3::from_slice(&row[first..]));
        let (normal, color) = match self.named {
            Some([has_normal, has_color]) => {
                (has_normal.then_some(0), has_color.then(|| width - 3))
            }
            None => {
                let firsts = 0..width.saturating_sub(2);
                let normal = firsts
                    .clone()
                    .find(|&first| extension != "xyzrgb" && are_normals(triples(first)));
                let is_free =
                    |first: &usize| normal.is_none_or(|normal| first.abs_diff(normal) >= 3);
                let colors = Vec::from_iter(
                    firsts.filter(is_free).filter(|&first| are_colors(triples(first))),
                );
                // An intensity or an alpha may stand on either side of a colour. PTS has the first before it, and an
                // alpha is constant. Otherwise, red, green and blue differ less from each other than from it.
                let ends_in_alpha = |first: usize| {
                    triples(first).all(|triple| triple.z == values[first + 2] && triple.z > 0.0)
                };
                let spread = |first: usize| {
                    triples(first)
                        .map(|rgb| f64::from(rgb.max_element() - rgb.min_element()))
                        .sum::<f64>()
                };
                let color = match colors[..] {
                    [.., before, last] if before + 1 == last && ends_in_alpha(last) => Some(before),
                    [first, second]
                        if second == first + 1
                            && (extension == "pts" || spread(second) < spread(first)) =>
                    {
                        Some(second)
                    }
                    _ => colors.first().copied(),
                };
                (normal, color)
            }
        };
        let of_others =
            |first: Option<usize>| first.map(|first| [0, 1, 2].map(|n| self.others[first + n]));
        let used = [
            ("positions", Some(self.position)),
            ("normals", of_others(normal)),
            ("colours", of_others(color)),
        ];
        let used = Vec::from_iter(used.iter().filter_map(|(what, columns)| {
            Some(format!("{what} from {:?}", columns.as_ref()?.map(|n| n + 1)))
        }));
        if self.count > 3 * used.len()
            && (self.has_names() || values.iter().any(|value| !value.is_nan()))
        {
            let advice = if self.has_names() {
                ""
            } else {
                "; a header such as \"x y z r g b i\" would say otherwise"
            };
            warnings.add(format!(
                "of its {} columns, only these are read: {}{advice}",
                self.count,
                used.join(", ")
            ));
        }
        let [normals, mut colors] =
            [normal, color].map(|first| Vec::from_iter(first.into_iter().flat_map(triples)));
        if !normals.iter().chain(&colors).all(|value| value.is_finite()) {
            warnings.add("colours and normals that are not numbers are ignored");
        }
        let white = match colors.iter().map(|color| color.max_element()).fold(0.0, f32::max) {
            ..2.0 => 1.0,
            ..256.0 => 255.0,
            _ => 65_535.0,
        };
        colors.iter_mut().for_each(|color| *color /= white);
        (normals, colors)
    }
}

/// Whether most of the vectors have unit length, and none is longer.
fn are_normals(vectors: impl Iterator<Item = Vec3>) -> bool {
    let mut majority = 0_i64;
    let mut lengths = vectors.map(Vec3::length).filter(|length| !length.is_nan());
    let none_is_long = lengths.all(|length| {
        majority += if length > 0.98 { 1 } else { -9 * i64::from(length > 0.0) };
        length < 1.02
    });
    none_is_long && majority > 0
}

/// Whether all values are from 0 to 1, or all are whole numbers of at most 16 bits.
fn are_colors(mut vectors: impl Iterator<Item = Vec3> + Clone) -> bool {
    let is_within = |vector: Vec3, max: f32| {
        vector.cmpge(Vec3::ZERO).all() && vector.cmple(Vec3::splat(max)).all()
    };
    vectors.clone().all(|vector| is_within(vector, 1.0))
        || vectors.all(|vector| is_within(vector, 65_535.0) && vector == vector.trunc())
}
