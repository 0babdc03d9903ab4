//! Draws the layout. Ink is `currentColor`, so the picture follows the page's theme with no script.

use super::escape::escape;
use super::layout::{FONT_SIZE, Flow, LINE_HEIGHT, Layer, Layout, Slot};
use super::outline::Row;

const ARROW: usize = 7;

pub(super) fn picture(rows: &[Row]) -> String {
    let layout = Layout::fitting(rows);
    if layout.layers.is_empty() {
        return String::new();
    }
    let mut shapes = String::new();
    for (index, layer) in layout.layers.iter().enumerate() {
        shapes += &heading(&layout, layer, index + 1);
        for slot in &layer.slots {
            if let Some(previous) = index.checked_sub(1) {
                shapes += &lines_into(&layout, &layout.layers[previous], layer, slot);
            }
            if !slot.is_lane() {
                shapes += &field(&layout, layer, slot);
            }
        }
    }
    let (width, height) = layout.point(layout.size.0, layout.size.1);
    // On a narrow screen it shrinks while the text stays readable, and then scrolls.
    let least_width = width * 3 / 4;
    format!(
        "<div style=\"overflow-x:auto\">\
         <svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" \
         aria-label=\"The order of the teardown, as in the table below\" \
         viewBox=\"0 0 {width} {height}\" width=\"{width}\" \
         style=\"max-width:100%;min-width:{least_width}px\" fill=\"currentColor\" \
         font-family=\"Source Code Pro,monospace\" font-size=\"{FONT_SIZE}\" text-anchor=\"middle\">\
         {shapes}</svg></div>"
    )
}

fn heading(layout: &Layout, layer: &Layer, number: usize) -> String {
    let middle = layer.start + layer.depth / 2;
    let (x, y) = match layout.flow {
        Flow::Right => (middle, FONT_SIZE),
        Flow::Down => (32, middle + 4),
    };
    format!("<text x=\"{x}\" y=\"{y}\" font-size=\"11\" opacity=\".7\">stage {number}</text>")
}

fn field(layout: &Layout, layer: &Layer, slot: &Slot) -> String {
    let (x, y) = layout.point(layer.start, slot.start);
    let (width, height) = layout.point(layer.depth, slot.breadth);
    let mut shapes = format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"5\" \
         fill-opacity=\".07\" stroke=\"currentColor\"/>"
    );
    let top = y + (height - slot.label.len() * LINE_HEIGHT) / 2;
    for (index, line) in slot.label.iter().enumerate() {
        let (x, y) = (x + width / 2, top + index * LINE_HEIGHT + 12);
        shapes += &format!("<text x=\"{x}\" y=\"{y}\">{}</text>", escape(line));
    }
    shapes
}

/// The curves that lead to a slot, and then the arrow into its box or the line along its lane.
fn lines_into(layout: &Layout, previous: &Layer, layer: &Layer, slot: &Slot) -> String {
    let point = |along, across| {
        let (x, y) = layout.point(along, across);
        format!("{x} {y}")
    };
    let (from, to, target) = (previous.end(), layer.start - ARROW, slot.middle());
    let bend = from.midpoint(to);
    let mut path = String::new();
    for source in slot.sources.iter().map(|&at| previous.slots[at].middle()) {
        let controls = format!("{} {}", point(bend, source), point(bend, target));
        path += &format!("M{}C{controls} {}", point(from, source), point(to, target));
    }
    let mut arrow = String::new();
    if slot.is_lane() {
        path += &format!("L{}", point(layer.end(), target));
    } else {
        let corners = [(to, target - 4), (layer.start, target), (to, target + 4)];
        let corners = corners.map(|(along, across)| point(along, across));
        arrow = format!("<path d=\"M{}z\"/>", corners.join("L"));
    }
    format!("<path d=\"{path}\" fill=\"none\" stroke=\"currentColor\" opacity=\".65\"/>{arrow}")
}
