collections: [messages, contacts]
operations:
  list_messages:
    description: List or search messages, without their bodies.
    does: list
    on: messages
    shows: [folder, from, to, date, subject]
    parameters: {folder: {description: "Such as inbox, sent or archive.", optional: true}}
  read_message: {description: Read one message., does: get, on: messages}
  send:
    description: Send a message.
    does: create
    on: messages
    sets: {folder: sent}
    parameters:
      to: {type: list, description: Addresses.}
      cc: {type: list, optional: true}
      subject: {}
      body: {}
      attachments: {type: list, description: Ids of files., optional: true}
  move_message: {description: Move a message to a folder., does: update, on: messages, parameters: {folder: {}}}
  delete_message: {description: Delete a message for good., does: delete, on: messages}
  list_contacts: {description: List or search the address book., does: list, on: contacts}
