//! What a scanner or the classifier finds in a text: `matches signature` and `is classified as`.

use super::are_sublists;
use super::inspection::Inspection;
use crate::content::{Question, Scan};
use crate::lang::ir::{Op, OperandType};

pub(super) const ALL: &[Op] = &[
    Op(&Inspection {
        operands: &[OperandType::Signatures],
        examples: |_, found| found,
        is_implied: are_sublists,
        ..Inspection::new("matches signature", |[names, _]| Question::Scan(Scan::Signatures(names)))
    }),
    Op(&Inspection {
        operands: &[OperandType::Classes],
        examples: |_, found| found,
        is_implied: are_sublists,
        ..Inspection::new("is classified as", |[names, _]| Question::Scan(Scan::Classes(names)))
    }),
];
