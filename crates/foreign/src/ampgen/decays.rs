//! AmpGen's text of a decay, and the chains that its lines expand to.

use std::cmp::Reverse;
use std::fmt;

use super::table::{self, TableState};
use crate::draft::MAX_CHAINS;

const MAX_DEPTH: usize = 12;

/// A particle, with what it has in brackets and what it decays to.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node<'a> {
    pub(super) name: &'a str,
    pub(super) modifiers: Vec<&'a str>,
    pub(super) daughters: Vec<Node<'a>>,
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        if !self.modifiers.is_empty() {
            write!(f, "[{}]", self.modifiers.join(";"))?;
        }
        if !self.daughters.is_empty() {
            write!(f, "{{{}}}", Vec::from_iter(self.daughters.iter().map(Self::to_string)).join(","))?;
        }
        Ok(())
    }
}

impl<'a> Node<'a> {
    /// Reads the node that a text starts with, and returns what follows it too.
    fn first_of(text: &'a str, depth: usize) -> Option<(Self, &'a str)> {
        let (name, mut rest) = text.split_at(text.find(['[', ']', '{', '}', ',']).unwrap_or(text.len()));
        (!name.is_empty() && depth < MAX_DEPTH).then_some(())?;
        let mut node = Self { name, modifiers: Vec::new(), daughters: Vec::new() };
        if let Some(inside) = rest.strip_prefix('[') {
            let (modifiers, after) = inside.split_once(']')?;
            node.modifiers.extend(modifiers.split(';'));
            rest = after;
        }
        while let Some(inside) = rest.strip_prefix(if node.daughters.is_empty() { '{' } else { ',' }) {
            let (daughter, after) = Self::first_of(inside, depth + 1)?;
            node.daughters.push(daughter);
            rest = after;
        }
        let rest = if node.daughters.is_empty() { rest } else { rest.strip_prefix('}')? };
        Some((node, rest))
    }

    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        match Self::first_of(text, 0) {
            Some((node, "")) => Ok(node),
            _ => Err(format!(
                "`{text}` is no decay; check its brackets and commas, and write it without spaces"
            )),
        }
    }

    pub(super) fn leaves(&self) -> Vec<&'a str> {
        if self.daughters.is_empty() {
            vec![self.name]
        } else {
            self.daughters.iter().flat_map(Self::leaves).collect()
        }
    }

    /// Puts the daughters of every decay in AmpGen's order: by falling spin, with final particles last, and then by
    /// falling mass and number.
    pub(super) fn sort(&mut self) -> Result<(), String> {
        let is_antiparticle = table::find(self.name)?.id < 0;
        self.daughters.iter_mut().try_for_each(Self::sort)?;
        let id = |state: &'static TableState| if is_antiparticle { state.conjugate().id } else { state.id };
        self.daughters.sort_by_cached_key(|daughter| {
            let state = table::find(daughter.name).ok()?;
            // The bits of positive numbers are in their order.
            Some(Reverse((state.spin, !daughter.daughters.is_empty(), state.mass.to_bits(), id(state))))
        });
        Ok(())
    }
}

/// A line of the options that has a coupling.
pub(super) struct DecayLine<'a> {
    pub(super) text: &'a str,
    pub(super) node: Node<'a>,
}

/// A chain, with the further lines that took the places of its leaves.
#[derive(Clone)]
pub(super) struct Expanded<'a> {
    pub(super) node: Node<'a>,
    pub(super) lines: Vec<&'a str>,
}

/// This replaces each leaf that heads lines of its own by each of those in turn.
pub(super) struct Expander<'a, 'b> {
    pub(super) lines: &'b [DecayLine<'a>],
    pub(super) finals: &'b [&'b str],
    /// The work that is left before the expansion is given up.
    steps: usize,
}

impl<'a, 'b> Expander<'a, 'b> {
    pub(super) fn new(lines: &'b [DecayLine<'a>], finals: &'b [&'b str]) -> Self {
        Self { lines, finals, steps: 100 * MAX_CHAINS }
    }

    fn spend(&mut self, steps: usize, node: &Node<'_>, depth: usize) -> Result<(), String> {
        self.steps = self.steps.checked_sub(steps).filter(|_| depth < MAX_DEPTH).ok_or_else(|| {
            format!(
                "`{}` expands to too many chains or levels; check that no lines name each other in a circle",
                node.name
            )
        })?;
        Ok(())
    }

    fn of_leaf(&mut self, leaf: &Node<'a>, depth: usize) -> Result<Vec<Expanded<'a>>, String> {
        if self.finals.contains(&leaf.name) {
            return Ok(vec![Expanded { node: leaf.clone(), lines: Vec::new() }]);
        }
        self.spend(1 + self.lines.len() / 100, leaf, depth)?;
        let mut all = Vec::new();
        for line in self.lines.iter().filter(|line| line.node.name == leaf.name) {
            let expanded = self.expanded(&line.node, depth + 1)?.into_iter();
            all.extend(
                expanded.map(|inner| Expanded { lines: [vec![line.text], inner.lines].concat(), ..inner }),
            );
        }
        Ok(all)
    }

    /// Lists the expansions of a node that end in nothing but final particles, and in no more than there are.
    pub(super) fn expanded(&mut self, node: &Node<'a>, depth: usize) -> Result<Vec<Expanded<'a>>, String> {
        if node.daughters.is_empty() {
            return self.of_leaf(node, depth);
        }
        let bare = Node { name: node.name, modifiers: node.modifiers.clone(), daughters: Vec::new() };
        let mut all = vec![Expanded { node: bare, lines: Vec::new() }];
        for daughter in &node.daughters {
            let choices = self.expanded(daughter, depth + 1)?;
            self.spend(1 + all.len() * choices.len(), node, depth)?;
            let with = |start: &Expanded<'a>, choice: &Expanded<'a>| {
                let mut longer = start.clone();
                longer.node.daughters.push(choice.node.clone());
                longer.lines.extend(&choice.lines);
                longer
            };
            all = all.iter().flat_map(|start| choices.iter().map(|choice| with(start, choice))).collect();
            all.retain(|chain| chain.node.leaves().len() <= self.finals.len());
        }
        Ok(all)
    }
}
