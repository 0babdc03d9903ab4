//! Places the boxes and lines of the picture.
//!
//! Each stage is a layer. A line that passes a layer gets a lane of its own in it, and bends only in
//! the gaps between layers, so it never crosses a box.

use super::escape::visible;
use super::outline::{Row, Turn};

pub(super) const FONT_SIZE: usize = 13;
pub(super) const LINE_HEIGHT: usize = 16;
/// Monospace fonts are about 0.6 em wide.
const COLUMN_WIDTH: usize = 8;
const PADDING: usize = 8;
const LANE: usize = 4;
const SLOT_GAP: usize = 10;
const MARGIN: usize = 2;
/// The room that rustdoc gives an impl's docs on a desktop screen.
const PAGE_WIDTH: usize = 930;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Right,
    Down,
}

pub(super) struct Layout {
    pub flow: Flow,
    pub layers: Vec<Layer>,
    /// The size along the flow, and across it.
    pub size: (usize, usize),
}

pub(super) struct Layer {
    pub start: usize,
    pub depth: usize,
    pub slots: Vec<Slot>,
}

pub(super) struct Slot {
    /// The row that this is the box of, or that this lane leads to.
    row: usize,
    /// The lines of the name. A lane has none.
    pub label: Vec<String>,
    /// The slots of the previous layer that lead here.
    pub sources: Vec<usize>,
    pub start: usize,
    pub breadth: usize,
}

impl Layout {
    /// The first arrangement that fits the page, wrapping names no more than it has to.
    pub(super) fn fitting(rows: &[Row]) -> Self {
        let mut narrowest = Self::new(rows, Flow::Right, 40);
        for columns in [40, 26, 20, 16] {
            for flow in [Flow::Right, Flow::Down] {
                let layout = Self::new(rows, flow, columns);
                if narrowest.width() > PAGE_WIDTH && layout.width() < narrowest.width() {
                    narrowest = layout;
                }
            }
        }
        narrowest
    }

    /// Turns a position along and across the flow into `x` and `y`.
    pub(super) fn point(&self, along: usize, across: usize) -> (usize, usize) {
        self.flow.turn((along, across))
    }

    fn width(&self) -> usize {
        self.flow.turn(self.size).0
    }

    fn new(rows: &[Row], flow: Flow, columns: usize) -> Self {
        // Room beside the layers for "stage 1", the least depth of a layer, and the gap after it.
        let (heading, least_depth, gap) = match flow {
            Flow::Right => (24, 64, 48),
            Flow::Down => (72, 0, 30),
        };
        let mut layers = layers(rows, columns);
        let mut along = MARGIN;
        for layer in &mut layers {
            let mut across = 0;
            for slot in &mut layer.slots {
                let (depth, breadth) = flow.turn(slot.size());
                (slot.start, slot.breadth) = (across, breadth);
                layer.depth = layer.depth.max(depth).max(least_depth);
                across += breadth + SLOT_GAP;
            }
            layer.start = along;
            along += layer.depth + gap;
        }
        let breadth = layers.iter().map(Layer::breadth).max().unwrap_or(0);
        for layer in &mut layers {
            let offset = heading + (breadth - layer.breadth()) / 2;
            layer.slots.iter_mut().for_each(|slot| slot.start += offset);
        }
        let length = layers.last().map_or(0, Layer::end);
        let size = (length + MARGIN, heading + breadth + MARGIN);
        Self { flow, layers, size }
    }
}

impl Flow {
    fn turn(self, (a, b): (usize, usize)) -> (usize, usize) {
        match self {
            Self::Right => (a, b),
            Self::Down => (b, a),
        }
    }
}

impl Layer {
    pub(super) fn end(&self) -> usize {
        self.start + self.depth
    }

    fn breadth(&self) -> usize {
        self.slots
            .last()
            .map_or(0, |slot| slot.start + slot.breadth)
    }
}

impl Slot {
    pub(super) fn is_lane(&self) -> bool {
        self.label.is_empty()
    }

    pub(super) fn middle(&self) -> usize {
        self.start + self.breadth / 2
    }

    /// Width and height.
    fn size(&self) -> (usize, usize) {
        match self.label.iter().map(|line| columns(line)).max() {
            Some(columns) => (
                columns * COLUMN_WIDTH + 2 * PADDING,
                self.label.len() * LINE_HEIGHT + PADDING + 4,
            ),
            None => (LANE, LANE),
        }
    }
}

/// The slots of each stage, each placed near those that lead to it.
fn layers(rows: &[Row], columns: usize) -> Vec<Layer> {
    let mut layers: Vec<Layer> = Vec::new();
    for stage in (1..).map(Turn::Stage) {
        let previous = layers.last().map_or(&[][..], |layer| &layer.slots);
        let slots = rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.turn >= stage)
            .filter_map(|(index, row)| {
                let leads_here = |slot: &Slot| match slot.is_lane() {
                    true => slot.row == index,
                    false => row.after.contains(&slot.row),
                };
                let sources: Vec<_> = (0..previous.len())
                    .filter(|&at| leads_here(&previous[at]))
                    .collect();
                let label = match row.turn == stage {
                    true => wrap(&visible(&row.name), columns),
                    false if sources.is_empty() => return None,
                    false => Vec::new(),
                };
                Some(Slot {
                    row: index,
                    label,
                    sources,
                    start: 0,
                    breadth: 0,
                })
            });
        let mut slots = Vec::from_iter(slots);
        slots.sort_by_key(|slot| {
            100 * slot.sources.iter().sum::<usize>() / slot.sources.len().max(1)
        });
        if slots.is_empty() {
            break;
        }
        layers.push(Layer {
            start: 0,
            depth: 0,
            slots,
        });
    }
    layers
}

/// Breaks a name after `_` or a space where it can, and anywhere where it must.
fn wrap(name: &str, limit: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for word in name.split_inclusive(['_', ' ']) {
        for (at, c) in word.char_indices() {
            let coming = if at == 0 { columns(word) } else { width(c) };
            if !line.is_empty() && columns(&line) + coming > limit {
                lines.push(std::mem::take(&mut line));
            }
            line.push(c);
        }
    }
    lines.push(line);
    lines
}

fn columns(text: &str) -> usize {
    text.chars().map(width).sum()
}

/// From the Hangul letters upwards, a character may be twice as wide.
fn width(c: char) -> usize {
    if c < '\u{1100}' { 1 } else { 2 }
}
