collections: [issues, comments]
operations:
  list_issues:
    description: List or search issues, without their descriptions.
    does: list
    on: issues
    shows: [title, status, assignee, labels]
    parameters: {status: {oneOf: [open, closed], optional: true}}
  read_issue: {description: Read one issue., does: get, on: issues}
  create_issue:
    description: Open an issue.
    does: create
    on: issues
    sets: {status: open}
    parameters: {title: {}, description: {}, assignee: {optional: true}, labels: {type: list, optional: true}}
  update_issue:
    description: Change, close or reopen an issue.
    does: update
    on: issues
    parameters:
      title: {optional: true}
      status: {oneOf: [open, closed], optional: true}
      assignee: {optional: true}
      labels: {type: list, optional: true}
  delete_issue: {description: Delete an issue for good., does: delete, on: issues}
  list_comments: {description: List an issue's comments., does: list, on: comments, parameters: {issue: {}}}
  comment:
    description: Comment on an issue.
    does: create
    on: comments
    refers: {issue: issues}
    parameters: {issue: {}, text: {}}
