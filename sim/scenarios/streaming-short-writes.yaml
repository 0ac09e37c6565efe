version: 1
shows: A channel that commits too few rows three times running is waited out each time, and the table still drains.
modes: [fake] # each wait is as long as the statement's timeout
reaches: [short_write]
settings: {ingest: streaming, statement_timeout: 1m}
tables:
  - {name: issues, key: [id], columns: [id bigint, title text]}
steps:
  - events: [{insert: {id: 1, title: Kept}}, {insert: {id: 2, title: Skipped three times}}]
faults:
  - {do: short_write}
  - {do: short_write, nth: 2}
  - {do: short_write, nth: 3}
