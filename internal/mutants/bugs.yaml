# Each bug is a set of edits to the product, applied with go build -overlay.
# `old` must occur exactly once in its file. `breaks` lists the guarantees that may catch it.
- name: ack before the write
  breaks: [acked-is-written]
  edits:
    - file: consumer/write.go
      old: "messages := b.messages"
      new: "_ = reader.Ack(ctx, math.MaxUint64); messages := b.messages"
- name: no order check
  breaks: [writes-in-order]
  edits:
    - {file: consumer/internal/queue/reader.go, old: "if !isNext(held, info) {", new: "if len(held) == 0 && !isNext(held, info) {"}
- name: order checked by the ack floor alone
  breaks: [writes-in-order]
  edits:
    - {file: consumer/internal/queue/reader.go, old: "if outstanding(info) != uint64(len(held)) {", new: "if outstanding(info) < uint64(len(held)) {"}
- name: no rewind after a crash
  breaks: [converges, tables-are-isolated]
  edits:
    - {file: consumer/internal/queue/reader.go, old: "canReset && outstanding(info) > 0", new: "false"}
- name: version from the consumer's clock
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/encode.go, old: "message := r.version.appendMessage(nil)", new: "message := Version{Sequence: uint64(time.Now().UnixMicro())}.appendMessage(nil)"}
- name: version from the timestamp alone
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/encode.go, old: "message := r.version.appendMessage(nil)", new: "message := Version{Sequence: uint64(storedAt.UnixMicro())}.appendMessage(nil)"}
- name: current state ordered by the timestamp
  breaks: [current-matches-source]
  edits:
    - {file: consumer/internal/ddl/current.go, old: "find(c.log.Columns, table.VersionColumn)", new: "find(c.log.Columns, table.ReplicatedAtColumn)"}
- name: the first event per key kept, not the last
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/encode.go, old: "earlier.info().superseded = true", new: "r.events[i].superseded = true"}
- name: a dropped tombstone
  breaks: [acked-is-written, writes-in-order]
  edits:
    - {file: consumer/internal/table/fold.go, old: "if !r.events[i].superseded {", new: "if !r.events[i].superseded && (Row{r, i}).isLive() {"}
- name: WHERE in place of QUALIFY
  breaks: [current-matches-source]
  edits:
    - file: consumer/internal/ddl/current.go
      old: '\nQUALIFY ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC) = 1 AND NOT %s"'
      new: '\nWHERE NOT %[5]s QUALIFY ROW_NUMBER() OVER (PARTITION BY %[3]s ORDER BY %[4]s DESC) = 1"'
- name: the row count not checked
  breaks: [acked-is-written]
  edits:
    - {file: consumer/internal/snowflake/insert.go, old: "if reported != int64(sent) {", new: "if false {"}
- name: a refresh package written
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/decode.go, old: "p.Type == wire.Heartbeat, p.Type == wire.Refresh,", new: "p.Type == wire.Heartbeat,"}
    - {file: consumer/decode.go, old: "case p.Type != wire.Changes:", new: "case p.Type != wire.Changes && p.Type != wire.Refresh:"}
- name: an exhausted quota taken for bad data
  breaks: [loss-is-loud, acked-is-written] # it stops the table, or sets a good package aside
  edits:
    - {file: consumer/internal/snowflake/error.go, old: "numberQuota: {Transient,", new: "numberQuota: {Data,"}
- name: a dead session kept in the pool
  breaks: [converges, tables-are-isolated]
  edits:
    - {file: consumer/internal/snowflake/session.go, old: "return driver.ErrBadConn", new: "_ = driver.ErrBadConn; return nil"}
    - {file: consumer/internal/snowflake/session.go, old: "if classed.isSessionLost() {", new: "if false {"}
- name: a double written with 32 bits
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/number.go, old: "f, 'g', -1, 64), exact", new: "max(-3e38, min(f, 3e38)), 'g', -1, 32), exact"}
- name: a date clamped without a flag
  breaks: [loss-is-loud]
  edits:
    - {file: consumer/internal/table/time.go, old: "return instant{seconds: first}, nearest", new: "return instant{seconds: first}, exact"}
- name: one table's stop holds up the others
  breaks: [tables-are-isolated]
  edits:
    - {file: consumer/consumer.go, old: "\tloaders   []*loader\n", new: "\tloaders   []*loader\n\thalted    bool\n"}
    - {file: consumer/loader.go, old: "\t\t\tm.Stopped.Set(1)\n", new: "\t\t\tm.Stopped.Set(1)\n\t\t\tc.halted = true\n"}
    - {file: consumer/loader.go, old: "behind, err := l.admit(ctx, reader, b)", new: "if l.halted && !l.retry.stopped { return fmt.Errorf(\"halted\") }; behind, err := l.admit(ctx, reader, b)"}
- name: a marker taken as NULL
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/encode.go, old: "row.cell(c.target).start, info.hasMarker, r.hasMarkers = tagMarker, true, true", new: ""}
- name: duplicates dropped before folding
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/marker.go, old: "own[string(row.key())] = seen(row).with(row)", new: "if !row.info().superseded { own[string(row.key())] = seen(row).with(row) }"}
- name: COALESCE in place of markers
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - {file: consumer/internal/table/encode.go, old: "\t\tcase wire.Null:\n", new: "\t\tcase wire.Null:\nif e.Operation == wire.Update { row.cell(c.target).start, info.hasMarker, r.hasMarkers = tagMarker, true, true }\n"}
- name: a look-up in the current state
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - {file: consumer/internal/snowflake/lookup.go, old: '"$log", layout.Name.SQL()', new: '"$log", layout.Name.Current().SQL()'}
- name: a look-up with no version bound
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/snowflake/lookup.go, old: "WHERE $order < $below", new: "WHERE $below IS NOT NULL"}
- name: a stale schema cache that drops a column
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - {file: consumer/batch.go, old: " || len(m.mapping.Missing) > 0", new: ""}
- name: a column left out with no incident
  breaks: [loss-is-loud]
  edits:
    - {file: consumer/drift.go, old: "if incident.Columns == nil {", new: "if true {"}
- name: a marker looked up before the last batch is written
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - file: consumer/collect.go
      old: "collected <- l.collect(ctx, reader, next, 0)"
      new: |
        err := l.collect(ctx, reader, next, 0)
        _, _ = table.NewFold(next.packages(), nil).Next(func(q table.Lookup) ([]*table.Earlier, error) { return l.target.lookup(ctx, next.layout, q) }, 1<<20)
        collected <- err
    - {file: consumer/collect.go, old: "internal/queue\"", new: "internal/queue\"\n\"github.com/siphon-sf/siphon-sf/consumer/internal/table\""}
- name: COPY's count not checked
  breaks: [acked-is-written]
  edits:
    - {file: consumer/internal/snowflake/copy.go, old: "return checkCount(loaded, rows)", new: "return checkCount(loaded, int(loaded))"}
- name: COPY with the default NULL_IF
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - {file: consumer/internal/snowflake/copy.go, old: " NULL_IF = ()", new: ""}
- name: a missed gap
  breaks: [loss-is-loud]
  edits:
    - {file: consumer/mark.go, old: "stream.KeepsAcked && stream.First > next", new: "false"}
- name: an ack before the dead letter is stored
  breaks: [acked-is-written]
  edits:
    - {file: consumer/letter.go, old: "if err := l.setAside(ctx, bad); err != nil {", new: "_ = reader.Ack(ctx, bad.sequence); if err := l.setAside(ctx, bad); err != nil {"}
- name: a recreated stream not noticed
  breaks: [log-rows-are-real, acked-is-written, loss-is-loud]
  edits:
    - {file: consumer/history.go, old: "if ok && newest.Epoch == epoch {", new: "if false {"}
- name: a durable recreated past its mark
  breaks: [writes-in-order, acked-is-written]
  edits:
    - {file: consumer/history.go, old: "ResumesAfter(epoch) + 1,", new: "ResumesAfter(epoch) + 2,"}
- name: a correction with no fence
  breaks: [log-rows-are-real]
  edits:
    - {file: consumer/internal/table/correct.go, old: "\tr := c.rows\n", new: "\tr := c.rows\nisNewer = false\n"}
- name: compaction of rows that can still be replayed
  breaks: [acked-is-written, log-rows-are-real]
  edits:
    - {file: consumer/internal/reconcile/compact.go, old: "Sequence: stream.First}", new: "Sequence: stream.Last + 1}"}
- name: an ack on HTTP 200 from a named channel
  breaks: [acked-is-written]
  edits:
    - {file: consumer/internal/snowflake/channel.go, old: "return c.opened.Commit(ctx)", new: "return nil"}
- name: a channel's error count ignored
  breaks: [acked-is-written]
  edits:
    - {file: consumer/internal/streaming/channel.go, old: "case rejected > 0:", new: "case false:"}
    - {file: consumer/internal/streaming/channel.go, old: "case inserted == int64(ch.unsure):", new: "case inserted+rejected == int64(ch.unsure):"}
- name: a channel kept open after a column is added
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - {file: consumer/internal/snowflake/channel.go, old: "if c.layout == layout {", new: "if c.layout != nil {"}
- name: MERGE with no version guard
  breaks: [acked-is-written]
  edits:
    - {file: consumer/internal/snowflake/merge.go, old: " AND S.$offered > $stored THEN", new: " THEN"}
- name: a hard delete in merge mode
  breaks: [acked-is-written, writes-in-order]
  edits:
    - file: consumer/internal/snowflake/merge.go
      old: "WHEN MATCHED AND S.$offered > $stored THEN"
      new: "WHEN MATCHED AND S.$offered > $stored AND S.`+sourceName(slices.Index(layout.Columns, layout.Deleted()))+` THEN DELETE WHEN MATCHED AND S.$offered > $stored THEN"
    - {file: consumer/internal/snowflake/merge.go, old: "return checkCount(int64(rows-lacking), rows)", new: "return checkCount(int64(lacking), lacking)"}
- name: a marker filled from a merged table's future
  breaks: [log-rows-are-real, loss-is-loud]
  edits:
    - {file: consumer/internal/table/merge.go, old: "return nil, ErrStoredAhead", new: "_ = version"}
