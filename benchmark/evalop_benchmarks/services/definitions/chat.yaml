collections: [channels, messages, invitations]
operations:
  list_channels: {description: "List channels and direct conversations, with their members.", does: list, on: channels}
  read_channel:
    description: Read or search the messages of a channel.
    does: list
    on: messages
    refers: {channel: channels}
    parameters: {channel: {description: The channel's id.}}
  post:
    description: Post a message.
    does: create
    on: messages
    refers: {channel: channels}
    sets: {from: me}
    parameters: {channel: {description: The channel's id.}, text: {}}
  delete_message: {description: Delete a message., does: delete, on: messages}
  invite:
    description: Add someone to a channel. They can read its history.
    does: create
    on: invitations
    refers: {channel: channels}
    parameters: {channel: {}, person: {}}
