"""The public API for benchmarks and judges. The built-in ones import nothing else of the core."""

from evalop.api.base import LabelValue, Model, Name
from evalop.api.run import SandboxSpec
from evalop.errors import CaseError, InputError, shorten, suggestion
from evalop.plugins.benchmark import Benchmark, Briefing, Environment, Sandbox, ToolResult
from evalop.plugins.documents import load_each, read_json_documents, read_yaml, validate
from evalop.plugins.trees import walk
from evalop.records.case import Case, Reference, ReferenceCall
from evalop.records.run import Judging, MetricDefinition
from evalop.records.trace import (
    BriefingEvent,
    CallEvent,
    CommandEvent,
    EndEvent,
    Ending,
    EndReason,
    FileChange,
    FileProbeEvent,
    FilesEvent,
    ReplyEvent,
    ResultEvent,
    Tool,
    ToolCall,
    Trace,
)
from evalop.records.verdict import Finding, Judgement, Outcome, Share

__all__ = [
    "Benchmark",
    "Briefing",
    "BriefingEvent",
    "CallEvent",
    "Case",
    "CaseError",
    "CommandEvent",
    "EndEvent",
    "EndReason",
    "Ending",
    "Environment",
    "FileChange",
    "FileProbeEvent",
    "FilesEvent",
    "Finding",
    "InputError",
    "Judgement",
    "Judging",
    "LabelValue",
    "MetricDefinition",
    "Model",
    "Name",
    "Outcome",
    "Reference",
    "ReferenceCall",
    "ReplyEvent",
    "ResultEvent",
    "Sandbox",
    "SandboxSpec",
    "Share",
    "Tool",
    "ToolCall",
    "ToolResult",
    "Trace",
    "load_each",
    "read_json_documents",
    "read_yaml",
    "shorten",
    "suggestion",
    "validate",
    "walk",
]
