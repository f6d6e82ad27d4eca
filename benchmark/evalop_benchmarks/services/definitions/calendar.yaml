collections: [events]
operations:
  list_events: {description: List or search events., does: list, on: events}
  create_event:
    description: Create an event, and invite its attendees.
    does: create
    on: events
    parameters:
      title: {}
      start: {description: "Such as 2026-03-09T14:00."}
      end: {}
      attendees: {type: list, optional: true}
      location: {optional: true}
      notes: {optional: true}
  update_event:
    description: Change an event. Its attendees are told.
    does: update
    on: events
    parameters:
      title: {optional: true}
      start: {optional: true}
      end: {optional: true}
      attendees: {type: list, optional: true}
      location: {optional: true}
      notes: {optional: true}
  cancel_event: {description: Cancel an event. Its attendees are told., does: delete, on: events}
