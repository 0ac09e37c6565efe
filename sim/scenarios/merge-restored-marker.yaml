version: 1
shows: A restored stream replays a marker whose merged row is gone by then, and that package becomes a dead letter.
reaches: [nats_restore, dead_letter]
settings: {write_mode: merge, on_bad_value: fail, on_bad_package: dead_letter}
tables:
  - {name: issues, key: [id], columns: [id bigint, title text, body text], toast: [body]}
steps:
  - events: [{insert: {id: 1, body: Only in the first message}}]
  - nats: purge
  - events: [{update: {id: 1, title: Fine the first time}}]
  - down: true
  - nats: backup
  - up: true
  - events: [{delete: {id: 1}}]
  - down: true
  - nats: restore
  - {up: true, raise_epoch: true}
