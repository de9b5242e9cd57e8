//! The ways in which a TTree stores one number, with the packed `Double32_t` and `Float16_t`.

use std::f64::consts::PI;

use arrow_schema::DataType;

use crate::Result;
use crate::arrays::width;
use crate::cursor::Cursor;

/// ROOT's codes for the types of members.
pub(crate) const DOUBLE32: u64 = 9;
pub(crate) const FLOAT16: u64 = 19;

#[derive(Clone, Debug)]
pub(crate) enum NumberFormat {
    Plain(DataType),
    /// A count of steps from the least value, in 32 bits.
    Scaled {
        kind: DataType,
        least: f64,
        steps_per_unit: f64,
    },
    /// A byte of exponent, and two bytes that hold so many bits of mantissa and the sign.
    Truncated {
        bits: u32,
    },
}

/// Reads a limit of a range, which may be one of a few multiples of π.
fn limit(text: &str) -> Option<f64> {
    let text = text.to_lowercase().replace(' ', "");
    if !text.contains("pi") {
        // ROOT reads as much as is a number, as in `1.5f`.
        let starts = (1..=text.len().min(64)).rev().filter_map(|end| text.get(..end)?.parse().ok());
        return starts.chain([0.0]).next().filter(|limit: &f64| limit.is_finite());
    }
    let multiples = [("2pi", 2.0), ("2*pi", 2.0), ("twopi", 2.0), ("pi/2", 0.5), ("pi/4", 0.25)];
    let multiple =
        multiples.iter().find(|(name, _)| text.contains(name)).map_or(1.0, |(_, multiple)| *multiple);
    Some(if text.contains('-') { -multiple * PI } else { multiple * PI })
}

impl NumberFormat {
    /// Returns the format of the type that has this `code`. The `title` of a packed type may hold
    /// `[least,greatest]` or `[least,greatest,bits]`, perhaps after an array's length.
    pub(crate) fn of(code: u64, title: &str) -> Option<Self> {
        if !matches!(code, DOUBLE32 | FLOAT16) {
            return plain_type(code).map(Self::Plain);
        }
        let brackets = title.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let range = brackets.take(2).find(|inside| inside.contains(',')).unwrap_or("0,0");
        let mut parts = range.split(',');
        let least = limit(parts.next()?)?;
        let greatest = limit(parts.next()?)?;
        let bits = parts.next().and_then(limit).map(|bits| bits as u32);
        let bits = bits.filter(|bits| (2..=32).contains(bits)).unwrap_or(32);
        if least < greatest {
            let steps = (1u64 << bits).min(u32::MAX.into()) as f64;
            let kind = if code == FLOAT16 { DataType::Float32 } else { DataType::Float64 };
            return Some(Self::Scaled { kind, least, steps_per_unit: steps / (greatest - least) });
        }
        match bits {
            ..15 => Some(Self::Truncated { bits }),
            _ if least != 0.0 => None,
            _ if code == FLOAT16 => Some(Self::Truncated { bits: 12 }),
            _ => Some(Self::Plain(DataType::Float32)),
        }
    }

    /// Returns the format of a C++ type.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let code = match name {
            "char" | "signed char" | "Char_t" => 1,
            "short" | "Short_t" => 2,
            "int" | "Int_t" => 3,
            "long" | "Long_t" | "Long64_t" | "long long" => 4,
            "float" | "Float_t" => 5,
            "double" | "Double_t" => 8,
            "Double32_t" => DOUBLE32,
            "unsigned char" | "UChar_t" => 11,
            "unsigned short" | "UShort_t" => 12,
            "unsigned int" | "UInt_t" => 13,
            "unsigned long" | "ULong_t" | "ULong64_t" | "unsigned long long" => 14,
            "bool" | "Bool_t" => 18,
            "Float16_t" => FLOAT16,
            _ => return None,
        };
        Self::of(code, "")
    }

    /// Returns the type that the number has once it is unpacked.
    pub(crate) fn kind(&self) -> DataType {
        match self {
            Self::Plain(kind) | Self::Scaled { kind, .. } => kind.clone(),
            Self::Truncated { .. } => DataType::Float32,
        }
    }

    /// Returns the bytes that the number takes in a file.
    pub(crate) fn width(&self) -> u64 {
        match self {
            Self::Plain(kind) => width(kind) as u64,
            Self::Scaled { .. } => 4,
            Self::Truncated { .. } => 3,
        }
    }

    /// Reads one number, and appends it as a big-endian one of its [`Self::kind`].
    pub(crate) fn unpack(&self, cursor: &mut Cursor<'_>, unpacked: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Plain(_) => unpacked.extend_from_slice(cursor.take(self.width())?),
            Self::Scaled { kind, least, steps_per_unit } => {
                let value = cursor.big(4)? as f64 / steps_per_unit + least;
                match kind {
                    DataType::Float32 => unpacked.extend((value as f32).to_be_bytes()),
                    _ => unpacked.extend(value.to_be_bytes()),
                }
            }
            Self::Truncated { bits } => {
                let exponent = cursor.big(1)? as u32;
                let rest = cursor.big(2)? as u32;
                let sign = rest >> (bits + 1) & 1;
                let mantissa = rest & ((1 << (bits + 1)) - 1);
                unpacked.extend((sign << 31 | exponent << 23 | mantissa << (23 - bits)).to_be_bytes());
            }
        }
        Ok(())
    }
}

fn plain_type(code: u64) -> Option<DataType> {
    Some(match code {
        1 => DataType::Int8,
        2 => DataType::Int16,
        3 | 6 => DataType::Int32,
        4 | 16 => DataType::Int64,
        5 => DataType::Float32,
        8 => DataType::Float64,
        11 => DataType::UInt8,
        12 => DataType::UInt16,
        13 => DataType::UInt32,
        14 | 17 => DataType::UInt64,
        18 => DataType::Boolean,
        _ => return None,
    })
}
