"""Rules in plain English or Spanish, proved as Cedar policies and enforced on an agent's tool calls."""

from . import _callbacks, _solver
from ._adapters.attach import attach_imported as _attach_imported
from ._checks import Call, Check, CheckOutcome, EarlierResult
from ._errors import CatalogError, CedarGateError, Diagnostic, ProofError, RuleError, StoreError
from ._gate import Gate, draft, prove
from ._native import VERSION as _VERSION
from ._native import Decision, Draft, Principal, Proof, Reading
from ._operator import Suspension
from ._session import Recorded, Session
from ._translate import Passage, Translation, atranslate, translate

__version__ = _VERSION
_solver.bundle()
_callbacks.before_body.append(_attach_imported)

__all__ = [
    "Call",
    "CatalogError",
    "CedarGateError",
    "Check",
    "CheckOutcome",
    "Decision",
    "Diagnostic",
    "Draft",
    "EarlierResult",
    "Gate",
    "Passage",
    "Principal",
    "Proof",
    "ProofError",
    "Reading",
    "Recorded",
    "RuleError",
    "Session",
    "StoreError",
    "Suspension",
    "Translation",
    "atranslate",
    "draft",
    "prove",
    "translate",
]
