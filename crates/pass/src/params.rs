//! A pass's parameters, and their values.

use anyhow::{Context, Result, bail, ensure};
use toml::Value;

/// A parameter's type in a shader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParamKind {
    Bool,
    Int,
    /// A float, or a vector of this many.
    Floats(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    pub default: Vec<f64>,
    /// The least and the greatest value of each component, which are infinite where the block gives none.
    pub range: [f64; 2],
}

impl Param {
    /// Reads a block's `{ default = .., min = .., max = .. }`, or a default alone.
    pub(crate) fn new(name: &str, value: &Value) -> Result<Self> {
        let (default, limits) = match value.as_table() {
            None => (value, [None; 2]),
            Some(table) => {
                if let Some(key) =
                    table.keys().find(|key| !["default", "min", "max"].contains(&key.as_str()))
                {
                    bail!("unknown key `{key}`, expected one of `default`, `min`, `max`");
                }
                (
                    table.get("default").context("it lacks the key `default`")?,
                    [table.get("min"), table.get("max")],
                )
            }
        };
        let number = |value: &Value| {
            let number = value.as_float().or(value.as_integer().map(|integer| integer as f64));
            number.filter(|number| !number.is_nan()).context("expected a number")
        };
        let (kind, default) = match default {
            &Value::Boolean(on) => (ParamKind::Bool, vec![f64::from(on)]),
            Value::Integer(_) if limits.iter().flatten().all(|limit| limit.is_integer()) => {
                (ParamKind::Int, vec![number(default)?])
            }
            Value::Integer(_) | Value::Float(_) => (ParamKind::Floats(1), vec![number(default)?]),
            Value::Array(parts) if (2..=4).contains(&parts.len()) => {
                (ParamKind::Floats(parts.len()), parts.iter().map(number).collect::<Result<_>>()?)
            }
            _ => bail!("expected a number, true or false, or a list of 2 to 4 numbers"),
        };
        let min = limits[0].map_or(Ok(f64::NEG_INFINITY), number).context("min")?;
        let max = limits[1].map_or(Ok(f64::INFINITY), number).context("max")?;
        let param = Self { name: name.into(), kind, default, range: [min, max] };
        param.check(&param.default).context("the default")?;
        Ok(param)
    }

    /// Refuses a value that the parameter cannot have.
    pub fn check(&self, value: &[f64]) -> Result<()> {
        let (count, [min, max]) = (self.default.len(), self.range);
        ensure!(
            value.len() == count,
            "it takes {}",
            if count == 1 { "one value".into() } else { format!("{count} numbers") }
        );
        value.iter().try_for_each(|&part| {
            ensure!((part as f32).is_finite(), "{part} is not a finite 32-bit number");
            ensure!(
                self.kind != ParamKind::Bool || part == 0.0 || part == 1.0,
                "it is true or false"
            );
            ensure!(
                self.kind != ParamKind::Int || f64::from(part as i32) == part,
                "it is an int, since its default and limits are written without a decimal point"
            );
            ensure!(min <= part && part <= max, "{part} is outside its range, {min} to {max}");
            Ok(())
        })
    }

    /// The 16 bytes that a value takes in the buffer of parameters.
    pub fn words(&self, value: &[f64]) -> [u32; 4] {
        std::array::from_fn(|index| match (self.kind, value.get(index)) {
            (_, None) => 0,
            (ParamKind::Floats(_), Some(&part)) => (part as f32).to_bits(),
            (_, Some(&part)) => part as i32 as u32,
        })
    }
}
