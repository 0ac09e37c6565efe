version: 1
shows: A download that NATS starts and never confirms is tried again.
reaches: [lose_reply, referenced_package]
tables:
  - {name: issues, key: [id], columns: [id bigint, title text]}
steps:
  - {events: [{insert: {id: 1, title: Stored apart}}], by_reference: true}
  - events: [{update: {id: 1, title: Sent inline}}]
faults:
  - {do: lose_reply, at: download}
