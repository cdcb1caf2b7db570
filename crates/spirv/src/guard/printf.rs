//! `debugPrintfEXT`: the code that logs a call's arguments, and the formatting of what was logged.

use anyhow::{Context, Result, ensure};
use rspirv::spirv::{MemorySemantics, Op, Scope};

use super::emitter::Emitter;
use super::layout::{DISCARD, LOG, LOG_CAPACITY, LOG_LENGTH};
use crate::Module;
use crate::instruction::Instruction;
use crate::module::ExtInstSet;

/// A call of `debugPrintfEXT`, or of Slang's `printf`.
pub struct Printf {
    place: String,
    /// The text before each conversion, and after the last.
    texts: Vec<String>,
    arguments: Vec<Argument>,
}

/// An argument, which is printed by its own type whatever the conversion says.
struct Argument {
    /// The conversion, such as `.3v2f`, without its `%`.
    conversion: String,
    components: u32,
    is_float: bool,
    is_signed: bool,
}

/// Checks that each call in a module has a value for each conversion of its format.
pub fn check_printfs(module: &Module) -> Result<()> {
    let is_call = |inst: &&Instruction| module.set_of(inst) == Some(ExtInstSet::DebugPrintf);
    module.instructions.iter().filter(is_call).try_for_each(|call| {
        format_of(module, call).map(drop).with_context(|| module.place(call.index))
    })
}

/// The texts and the conversions of a call's format.
fn format_of(module: &Module, call: &Instruction) -> Result<(Vec<String>, Vec<String>)> {
    let format = module.definition(call.word(2)).filter(|format| format.op == Op::String);
    let (texts, conversions) =
        split_format(&format.context("the format is not a string")?.string(0));
    let (wanted, given) = (conversions.len(), call.words_from(3).len());
    ensure!(wanted == given, "the format has {wanted} conversions, for {given} values");
    Ok((texts, conversions))
}

impl Printf {
    /// Emits the code that appends the call's record to the log, in place of the call.
    pub(super) fn emit(out: &mut Emitter, call: &Instruction, site: u32) -> Result<Self> {
        let (module, uint) = (out.module, out.uint);
        let ((texts, conversions), given) = (format_of(module, call)?, call.words_from(3));

        let (mut record, mut arguments) = (vec![out.constant(site)], Vec::new());
        for (&value, conversion) in given.iter().zip(conversions) {
            let ty = module.definition(module.type_of(value)).context("a value has no type")?;
            let (scalar, components) =
                if ty.op == Op::TypeVector { (ty.word(0), ty.word(1).min(4)) } else { (ty.id, 1) };
            for component in 0..components {
                let part = if scalar == ty.id {
                    value
                } else {
                    out.value(Op::CompositeExtract, scalar, &[value, component])
                };
                record.push(out.bits_of(part, scalar)?);
            }
            let scalar = module.definition(scalar).context("a value has no type")?;
            let (is_float, is_signed) = (scalar.op == Op::TypeFloat, scalar.word(1) == 1);
            arguments.push(Argument { conversion, components, is_float, is_signed });
        }

        let [length, discard, end, device, relaxed, count] = [
            LOG_LENGTH,
            DISCARD,
            LOG + LOG_CAPACITY,
            Scope::Device as u32,
            MemorySemantics::RELAXED.bits(),
            record.len() as u32,
        ]
        .map(|value| out.constant(value));
        let pointer = out.pointer(length);
        let start = out.value(Op::AtomicIAdd, uint, &[pointer, device, relaxed, count]);
        for (offset, word) in (LOG..).zip(record) {
            let offset = out.constant(offset);
            let at = out.value(Op::IAdd, uint, &[start, offset]);
            let fits = out.value(Op::ULessThan, out.boolean, &[at, end]);
            let at = out.value(Op::Select, uint, &[fits, at, discard]);
            out.store(at, word);
        }
        Ok(Self { place: module.place(call.index), texts, arguments })
    }

    /// Takes one call's arguments from the log, and returns its line. `None` if the log ends first.
    pub fn format(&self, log: &mut impl Iterator<Item = u32>) -> Option<String> {
        let mut line = format!("{}: {}", self.place, self.texts[0]);
        for (argument, after) in self.arguments.iter().zip(&self.texts[1..]) {
            let components = (0..argument.components).map(|_| Some(argument.format(log.next()?)));
            line += &(components.collect::<Option<Vec<_>>>()?.join(", ") + after);
        }
        Some(
            line.trim_end().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}"),
        )
    }
}

impl Argument {
    fn format(&self, bits: u32) -> String {
        let number = |text: &str| {
            text.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u8>().ok().map(usize::from)
        };
        let (conversion, float) = (&self.conversion, f32::from_bits(bits));
        let precision = conversion.split_once('.').and_then(|(_, rest)| number(rest)).unwrap_or(6);
        let text = match conversion.chars().last() {
            Some('x') => format!("{bits:x}"),
            Some('X') => format!("{bits:X}"),
            Some('e' | 'E') if self.is_float => format!("{float:.precision$e}"),
            Some('f' | 'F') if self.is_float => format!("{float:.precision$}"),
            _ if self.is_float => float.to_string(),
            _ if self.is_signed => (bits as i32).to_string(),
            _ => bits.to_string(),
        };
        let unflagged = conversion.trim_start_matches(['-', '+', '#', '0']);
        let has_flag = |flag| conversion[..conversion.len() - unflagged.len()].contains(flag);
        let sign = if text.starts_with('-') {
            "-"
        } else if has_flag('+') {
            "+"
        } else {
            ""
        };
        let (digits, width) = (text.trim_start_matches('-'), number(unflagged).unwrap_or(0));
        let room = width.saturating_sub(sign.len());
        match (has_flag('-'), has_flag('0')) {
            (true, _) => format!("{sign}{digits:<room$}"),
            (false, true) => format!("{sign}{digits:0>room$}"),
            (false, false) => format!("{:>width$}", sign.to_owned() + digits),
        }
    }
}

/// Splits a format into its plain texts, and the conversions between them.
fn split_format(format: &str) -> (Vec<String>, Vec<String>) {
    let (mut texts, mut conversions, mut text, mut rest) =
        (Vec::new(), Vec::new(), String::new(), format);
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let end = after.find(|c: char| !c.is_ascii_digit() && !".v+-#".contains(c));
        rest = match end.filter(|&end| after.as_bytes()[end].is_ascii_alphabetic()) {
            Some(end) => {
                texts.push(std::mem::take(&mut text));
                conversions.push(after[..=end].to_owned());
                &after[end + 1..]
            }
            None => {
                text.push('%');
                after.strip_prefix('%').unwrap_or(after)
            }
        };
    }
    texts.push(text + rest);
    (texts, conversions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_pad_and_sign_a_number_as_in_c() {
        let cases = [
            ("5d", -42, "  -42"),
            ("05d", -42, "-0042"),
            ("-5d", 42, "42   "),
            ("+5d", 42, "  +42"),
        ];
        for (conversion, value, expected) in cases {
            let argument = Argument {
                conversion: conversion.into(),
                components: 1,
                is_float: false,
                is_signed: true,
            };
            assert_eq!(argument.format(i32::cast_unsigned(value)), expected);
        }
    }
}
