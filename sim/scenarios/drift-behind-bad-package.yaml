version: 1
shows: A new column behind a bad package opens no incident, since none of its values has been left out.
reaches: [table_stopped]
settings: {on_bad_value: fail}
tables:
  - {name: issues, key: [id], columns: [id bigint, title text, body text], toast: [body]}
steps:
  - down: true # so that both packages are in one batch
  - {events: [{insert: {id: 1, body: Never sent}}], silent: true}
  - events: [{update: {id: 1, title: Its body has no base}}]
  - add_column: weight integer
  - events: [{insert: {id: 2, weight: 3}}]
  - up: true
