//! Text with italics, scripts and overbars, for SVG and HTML.

use std::fmt::Write;

use argand_core::Label;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ScriptLevel {
    #[default]
    Base,
    Sub,
    Super,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub(crate) level: ScriptLevel,
    pub(crate) italic: bool,
    pub(crate) bar: bool,
}

impl Style {
    pub(crate) const UPRIGHT: Self = Self { level: ScriptLevel::Base, italic: false, bar: false };
    pub(crate) const ITALIC: Self = Self { italic: true, ..Self::UPRIGHT };
    pub(crate) const SUB: Self = Self { level: ScriptLevel::Sub, ..Self::UPRIGHT };
    pub(crate) const SUPER: Self = Self { level: ScriptLevel::Super, ..Self::UPRIGHT };
}

const SCRIPT_SIZE: f64 = 0.72;

/// A line of typeset text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(pub(crate) Vec<(String, Style)>);

/// Makes `text` safe inside an element or a quoted attribute. XML cannot hold control characters at all.
pub(crate) fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        match character {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            character if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                safe.push(' ')
            }
            character => safe.push(character),
        }
    }
    safe
}

/// The font that stands in for Helvetica is wider by this factor, and nothing may be clipped in it either.
const WIDEST_FONT: f64 = 1.13;

/// Estimates the width of `text` in a Helvetica-like font, in units of the font size.
fn advance(text: &str) -> f64 {
    let width = |character: char| match character {
        ' ' | ',' | '.' | '[' | ']' | '/' | 'i' | 'j' | 'l' | 'f' | 't' | '′' | '|' => 0.29,
        '(' | ')' | 'r' | '-' => 0.34,
        '*' => 0.39,
        'm' | 'M' | 'W' | 'w' | 'ω' | '→' | '%' => 0.9,
        character if character.is_uppercase() || character == 'π' => 0.7,
        character if character > '\u{2e80}' => 1.0,
        _ => 0.57,
    };
    text.chars().map(width).sum()
}

impl<S: AsRef<str>> From<S> for Text {
    fn from(text: S) -> Self {
        Self::default().with(text.as_ref(), Style::UPRIGHT)
    }
}

impl Text {
    /// The LaTeX form if there is one, and otherwise the name with its particles typeset.
    pub fn of_label(label: &Label) -> Self {
        label
            .latex
            .as_deref()
            .map_or_else(|| Self::particles(label.caption.as_ref().unwrap_or(&label.name)), Self::latex)
    }

    pub(crate) fn push(&mut self, text: &str, style: Style) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, last_style)) if *last_style == style => *last += text,
            _ => self.0.push((text.into(), style)),
        }
    }

    pub(crate) fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    /// This text and then `other`.
    pub fn then(mut self, other: impl Into<Self>) -> Self {
        other.into().0.iter().for_each(|(text, style)| self.push(text, *style));
        self
    }

    /// Returns its characters without their styles.
    pub(crate) fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    /// Keeps at most `limit` characters, and adds an ellipsis if there were more.
    pub(crate) fn shortened(&self, mut limit: usize) -> Self {
        let mut short = Self::default();
        for (text, style) in &self.0 {
            short.push(&text.chars().take(limit).collect::<String>(), *style);
            let Some(left) = limit.checked_sub(text.chars().count()) else {
                return short.then("…");
            };
            limit = left;
        }
        short
    }

    pub(crate) fn width(&self, size: f64) -> f64 {
        self.0
            .iter()
            .map(|(text, style)| {
                WIDEST_FONT
                    * advance(text)
                    * if style.level == ScriptLevel::Base { size } else { SCRIPT_SIZE * size }
            })
            .sum()
    }

    /// The inside of a `<text>` element. Scripts move by `dy`, which every renderer understands.
    pub(crate) fn to_svg(&self, size: f64) -> String {
        let mut svg = String::new();
        let mut height = 0.0;
        let mut subscript = 0.0;
        for (text, style) in &self.0 {
            let target = size
                * match style.level {
                    ScriptLevel::Base => 0.0,
                    ScriptLevel::Sub => 0.24,
                    ScriptLevel::Super => -0.38,
                };
            svg += "<tspan";
            if target != height {
                let _ = write!(svg, r#" dy="{:.2}""#, target - height);
            }
            // A superscript stands above a subscript of one character, not after it.
            if style.level == ScriptLevel::Super && subscript > 0.0 {
                let _ = write!(
                    svg,
                    r#" dx="{:.2}""#,
                    -0.8 * f64::min(subscript, advance(text)) * SCRIPT_SIZE * size
                );
            }
            if style.level != ScriptLevel::Base {
                let _ = write!(svg, r#" font-size="{:.1}""#, SCRIPT_SIZE * size);
            }
            svg += if style.italic { r#" font-style="italic""# } else { "" };
            svg += if style.bar { r#" text-decoration="overline""# } else { "" };
            let _ = write!(svg, ">{}</tspan>", escaped(text));
            height = target;
            subscript = if style.level == ScriptLevel::Sub && text.chars().count() == 1 {
                advance(text)
            } else {
                0.0
            };
        }
        svg
    }

    pub(crate) fn to_html(&self) -> String {
        let span = |(text, style): &(String, Style)| {
            let tags = [
                (style.bar, r#"<span class="bar">"#, "</span>"),
                (style.italic, "<i>", "</i>"),
                (style.level == ScriptLevel::Sub, "<sub>", "</sub>"),
                (style.level == ScriptLevel::Super, "<sup>", "</sup>"),
            ];
            tags.iter()
                .filter(|(wanted, ..)| *wanted)
                .fold(escaped(text), |inner, (_, open, close)| format!("{open}{inner}{close}"))
        };
        self.0.iter().map(span).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_name_can_become_markup(name in "(K|pi|bar|\\\\bar|\\\\|script|é|[<>&\"{}_^*()0+ \\x01-]){0,14}") {
            for text in [Text::particles(&name), Text::latex(&name), Text::from(&name).shortened(5)] {
                let markup = ["<i>", "</i>", "<sub>", "</sub>", "<sup>", "</sup>", "<span class=\"bar\">", "</span>", "&amp;", "&lt;", "&gt;", "&quot;"];
                let rest = markup.iter().fold(text.to_html(), |html, tag| html.replace(tag, ""));
                prop_assert!(!rest.contains(['<', '>', '&', '"', '\x01']));
                prop_assert_eq!(text.to_svg(10.0).matches('<').count(), 2 * text.0.len());
            }
        }
    }
}
