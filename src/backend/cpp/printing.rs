//! What codelets print.

use tilesim_codelets::vertex::WORKERS;

use super::process::Message;
use super::wording::Decoder;
use crate::cpp::runner::protocol::Event;
use crate::state::State;

/// Passes on the printed text in whole lines, each tagged with its tile and worker.
pub fn print(messages: &[Message], decoder: &Decoder<'_>, state: &mut State) {
    for messages in messages.chunk_by(|a, b| a.record.job == b.record.job) {
        let mut finish = |worker: usize, line: &mut Vec<u8>| {
            let text = String::from_utf8_lossy(line);
            state.print_line(&decoder.speaker(messages[0].record.job, worker), &text);
            line.clear();
        };
        let mut lines: [Vec<u8>; WORKERS] = Default::default();
        for Message { record, text } in
            messages.iter().filter(|message| message.record.event() == Event::Text)
        {
            let worker = record.worker as usize % WORKERS;
            for piece in text.split_inclusive(|&byte| byte == b'\n') {
                lines[worker].extend(piece);
                if piece.ends_with(b"\n") {
                    finish(worker, &mut lines[worker]);
                }
            }
        }
        lines
            .iter_mut()
            .enumerate()
            .filter(|(_, line)| !line.is_empty())
            .for_each(|(worker, line)| finish(worker, line));
    }
}
