package run

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/siphon-sf/siphon-sf/consumer/wire"
	"github.com/siphon-sf/siphon-sf/internal/sandbox"
	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/pgfeed"
)

// producer publishes the model's messages as Siphon would.
type producer struct {
	world   *world
	encoder *wire.Encoder
	values  pgfeed.Options
	objects sync.Map // the table of each, by the id in the subject of its chunks
}

func newProducer(w *world) *producer {
	p := &producer{world: w, encoder: wire.NewEncoder(wire.DefaultFormat()), values: pgfeed.Options{ByteaAsText: w.plan.Producer.ByteaAsText}}
	p.encoder.Nulls = wire.NullForm(max(0, slices.Index(plan.NullForms(), w.plan.Producer.Nulls)))
	return p
}

func (p *producer) publish(m *model.Message) error {
	w := p.world
	return w.broker.use(func(js jetstream.JetStream) error {
		out := &nats.Msg{Subject: subjectOf(m.Table), Data: p.body(m)}
		body, name := out.Data, fmt.Sprintf("simrun/%d", m.Number)
		if m.Correction != nil {
			out.Subject, out.Header = correctionSubject(m.Table), correctionHeader(m)
		} else if m.Special == plan.MissingObject {
			out.Header = nats.Header{"Siphon-Object": {name}}
		} else if m.ByReference {
			store, err := js.ObjectStore(w.ctx, sandbox.Bucket)
			var object *jetstream.ObjectInfo
			if err == nil {
				object, err = store.PutBytes(w.ctx, name, out.Data)
			}
			if err != nil {
				return fmt.Errorf("store object %s: %w", name, err)
			}
			p.objects.Store(object.NUID, m.Table)
			out.Header, out.Data = nats.Header{"Siphon-Object": {name}}, p.encoder.Encode(wire.Header{Type: wire.Reference, Table: m.Table.Name}, nil)
			w.trace.count(referenced)
		}
		w.witness.publishing(m, body)
		w.trace.add(Event{Lane: ProducerLane, Kind: Publish, Table: m.Table.Name, First: m.Sequence, Last: m.Sequence, Text: describe(m)})
		ack, err := js.PublishMsg(w.ctx, out)
		if err == nil && ack.Sequence != m.Sequence {
			err = fmt.Errorf("it got sequence %d", ack.Sequence)
		}
		if err != nil {
			return fmt.Errorf("publish message %d: %w", m.Sequence, err)
		}
		return nil
	})
}

var operations = map[model.Operation]wire.Operation{
	model.Snapshot: wire.Snapshot, model.Insert: wire.Insert, model.Update: wire.Update, model.Delete: wire.Delete,
}

func (p *producer) body(m *model.Message) []byte {
	if m.Special == plan.Garbage {
		return []byte("not a package")
	}
	types := map[plan.Special]wire.Type{"": wire.Changes, plan.Heartbeat: wire.Heartbeat, plan.Refresh: wire.Refresh,
		plan.MissingObject: wire.Reference, plan.UnknownType: 99}
	header := wire.Header{Type: types[m.Special], Schema: "public", Table: m.Table.Name, Producer: "simrun"}
	hash := fnv.New64()
	for _, c := range m.Columns {
		if header.Columns = append(header.Columns, c.Name); !p.world.plan.Producer.NoTypeOIDs {
			header.TypeOIDs = append(header.TypeOIDs, c.OID)
		}
		fmt.Fprintln(hash, c.Name, c.OID)
	}
	header.VersionHash = hash.Sum64()
	events := make([]wire.Event, len(m.Events))
	for n, e := range m.Events {
		events[n] = wire.Event{Operation: operations[e.Operation], Values: make([]wire.Value, len(m.Columns))}
		for i, c := range m.Columns {
			if slices.Contains(e.Unchanged, c) {
				events[n].Values[i].Kind = wire.Unchanged
			} else if text := e.Values[c]; text != nil {
				events[n].Values[i] = p.values.Value(c.OID, []byte(*text))
			}
		}
	}
	return p.encoder.Encode(header, events)
}

// describe says in a line what a message carries.
func describe(m *model.Message) string {
	const shownMax = 6
	var parts []string
	for _, e := range m.Events[:min(len(m.Events), shownMax)] {
		text := fmt.Sprintf("%s %s", e.Operation, m.Table.Describe(e.Values.Get))
		for _, c := range e.Unchanged {
			text += " " + c.Name + "=<unchanged>"
		}
		parts = append(parts, text)
	}
	if len(m.Events) > shownMax {
		parts = append(parts, fmt.Sprintf("and %d more", len(m.Events)-shownMax))
	}
	if m.Correction != nil {
		return fmt.Sprintf("correction behind #%d: %s", m.Correction.Fence.Sequence, cmp.Or(strings.Join(parts, ", "), "no rows"))
	}
	return cmp.Or(string(m.Special), strings.Join(parts, ", "))
}
