//! An order as a Graphviz graph.

use super::tree::{Field, Order};

impl Order {
    /// A graph in Graphviz's DOT language. An arrow leads from each field to those that wait for
    /// it, and a nested struct is a cluster. Unannotated and `drop_first` fields are left out.
    #[must_use]
    pub fn to_dot(&self) -> String {
        let mut text = format!(
            "digraph teardown {{\n  \
             graph [rankdir=LR, compound=true, labelloc=t, fontname=monospace, label=\"{}\"];\n  \
             node [shape=box, style=rounded, fontname=monospace];\n",
            escape(&self.heading()),
        );
        write_fields(self, "n", "  ", &mut text);
        text + "}\n"
    }
}

fn write_fields(order: &Order, id: &str, indent: &str, text: &mut String) {
    for (index, field) in order.staged() {
        let node = format!("{id}_{index}");
        let label: String = field
            .caption()
            .iter()
            .map(|line| escape(line) + "\\l")
            .collect();
        if let Some(inner) = field.group() {
            *text += &format!("{indent}subgraph cluster_{node} {{\n{indent}  label=\"{label}\";\n");
            write_fields(inner, &node, &format!("{indent}  "), text);
            *text += &format!("{indent}}}\n");
        } else {
            *text += &format!("{indent}{node} [label=\"{label}\"];\n");
        }
        for &earlier in field.after {
            let (source, source_node) = (&order.fields[earlier], format!("{id}_{earlier}"));
            let tail = source
                .group()
                .map(|_| format!(" [ltail=cluster_{source_node}]"));
            let head = field.group().map(|_| format!(" [lhead=cluster_{node}]"));
            *text += &format!(
                "{indent}{} -> {}{}{};\n",
                anchor(source, source_node, |inner| inner.staged().last()),
                anchor(field, node.clone(), |inner| inner.staged().next()),
                tail.unwrap_or_default(),
                head.unwrap_or_default(),
            );
        }
    }
}

/// DOT joins only nodes, so an arrow to a cluster aims at a node inside and is cut at the border.
fn anchor(field: &Field, node: String, pick: fn(&Order) -> Option<(usize, &Field)>) -> String {
    match field.group().and_then(pick) {
        Some((index, inner)) => anchor(inner, format!("{node}_{index}"), pick),
        None => node,
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}
