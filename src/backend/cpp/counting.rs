//! Takes in the cycles that the runners counted.

use super::process::Message;
use super::wording::Decoder;
use crate::cpp::runner::protocol::{Event, OpCycles};
use crate::cycles::CountedCycles;

pub fn count(messages: &[Message], decoder: &mut Decoder<'_>, counted: &mut CountedCycles) {
    for Message { record, text } in messages {
        if record.event() == Event::VertexCycles {
            let class = decoder.vertices[record.job as usize].vertex.instance().class();
            counted.add_run(&class.name, record.size, record.detail != 0);
        } else if record.event() == Event::InstructionCycles {
            for OpCycles { code, issues, cycles } in bytemuck::pod_collect_to_vec(text) {
                let Some(position) = decoder.libraries.images.position(code) else { continue };
                let source = decoder.libraries.backtrace(&[code]).source.unwrap_or_default();
                let origin = position.origin;
                counted.add_line(source, origin.line, origin.text, issues, cycles);
            }
        }
    }
}
