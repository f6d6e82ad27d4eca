"""Mock services, which an agent uses as tools. A plug-in registers a Service in the group `evalop.services`."""

from evalop_benchmarks.services.base import Operation, Parameter, Refusal, Service, State, add_record, find_record

__all__ = ["Operation", "Parameter", "Refusal", "Service", "State", "add_record", "find_record"]
