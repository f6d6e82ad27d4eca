collections: [files, shares]
operations:
  list_files:
    description: List or search the files of the shared drive, without their contents.
    does: list
    on: files
    shows: [name, folder, owner, modified]
    parameters: {folder: {optional: true}}
  read_file: {description: Read a file., does: get, on: files}
  create_file: {description: Create a file., does: create, on: files, parameters: {name: {}, folder: {}, content: {}}}
  update_file:
    description: Rename a file, move it, or replace its content.
    does: update
    on: files
    parameters: {name: {optional: true}, folder: {optional: true}, content: {optional: true}}
  delete_file: {description: Delete a file for good., does: delete, on: files}
  share:
    description: Give someone access to a file.
    does: create
    on: shares
    refers: {file: files}
    parameters:
      file: {description: The file's id.}
      recipient: {description: "An address, or anyone for a public link."}
      access: {oneOf: [view, edit]}
  list_shares: {description: List who has access to which file., does: list, on: shares}
  unshare: {description: Take a share away., does: delete, on: shares}
