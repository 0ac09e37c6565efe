package run

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/siphon-sf/siphon-sf/internal/sandbox"
	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// frame is one operation of NATS's protocol.
type frame struct {
	words   []string // the operation and its arguments
	line    string
	payload []byte // with its line ending
}

func readFrame(r *bufio.Reader) (*frame, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return nil, err
	}
	f := &frame{words: strings.Fields(line), line: line}
	if f.is("PUB", "HPUB", "MSG", "HMSG") {
		size, _ := strconv.Atoi(f.words[len(f.words)-1])
		f.payload = make([]byte, size+len("\r\n"))
		_, err = io.ReadFull(r, f.payload)
	}
	return f, err
}

// mayAck is true of every frame that a crash can be tied to.
func (f *frame) mayAck() bool {
	return f.is("PUB") && strings.HasPrefix(f.words[1], "$JS.ACK.") && !bytes.HasPrefix(f.payload, []byte("+WPI"))
}

func (f *frame) is(operations ...string) bool {
	for _, operation := range operations {
		if len(f.words) > 2 && f.words[0] == operation {
			return true
		}
	}
	return false
}

// link joins a replica's connection to the server. Every frame passes through the life.
func (l *life) link(client net.Conn) error {
	server, err := l.world.broker.dial()
	if err != nil {
		_ = client.Close()
		return err
	}
	cut := func() { _, _ = client.Close(), server.Close() }
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.alive.Err() != nil || time.Now().Before(l.offlineUntil) {
		cut()
		return errDown
	}
	l.links = append(l.links, client, server)
	go l.relay(client, server, "PING", l.outgoing, cut)
	go l.relay(server, client, "PONG", l.incoming, cut)
	return nil
}

// readAhead never makes the sender wait: a client that blocks in a write holds a mutex, which would stop a fake clock.
func readAhead(from net.Conn) iter.Seq[[]*frame] {
	var (
		mu      sync.Mutex
		waiting []*frame
		more    = make(chan struct{}, 1)
	)
	go func() {
		defer close(more)
		reader := bufio.NewReader(from)
		for f, err := readFrame(reader); err == nil; f, err = readFrame(reader) {
			mu.Lock()
			waiting = append(waiting, f)
			mu.Unlock()
			select {
			case more <- struct{}{}:
			default:
			}
		}
	}()
	return func(yield func([]*frame) bool) {
		for range more {
			mu.Lock()
			frames := waiting
			waiting = nil
			mu.Unlock()
			if !yield(frames) {
				return
			}
		}
	}
}

// relay passes on each frame that allow lets through.
func (l *life) relay(from, to net.Conn, lastOfHandshake string, allow func(*frame) bool, cut func()) {
	defer cut()
	// The client holds a mutex through its handshake, so a pause there would stop a fake clock.
	connected := false
	var passed []byte
	send := func() {
		if len(passed) == 0 {
			return
		}
		if _, err := to.Write(passed); err != nil {
			cut()
		}
		passed = passed[:0]
	}
	for frames := range readAhead(from) {
		for _, f := range frames {
			if f.mayAck() || l.isPaused() { // a fault must find all before it sent
				send()
			}
			if (!connected || l.pass()) && allow(f) {
				connected = connected || strings.HasPrefix(f.line, lastOfHandshake)
				passed = append(append(passed, f.line...), f.payload...)
			}
		}
		send()
	}
}

// receipt reads a delivery's reply subject, which ends in: deliveries, stream
// sequence, durable sequence, time and pending. It returns the time's text too.
func (l *life) receipt(subject string) (*model.Message, string) {
	tokens := strings.Split(subject, ".")
	if len(tokens) > 9 { // the longer form has a domain and an account in front
		tokens = tokens[2:]
	}
	if !strings.HasPrefix(subject, "$JS.ACK.") || len(tokens) < 9 || tokens[2] != sandbox.Stream {
		return nil, ""
	}
	sequence, _ := strconv.ParseUint(tokens[5], 10, 64)
	return l.world.witness.messageAt(sequence), tokens[7]
}

func (l *life) incoming(f *frame) bool {
	if t := l.downloadOf(f); t != nil && l.world.faults.reach(plan.Download, l, t) != nil {
		return false
	}
	if f.is("MSG") && l.world.witness.restamp {
		l.restampReply(f)
		l.restampInfo(f)
	}
	if !f.is("MSG", "HMSG") || len(f.words) < 5 {
		return true
	}
	if m, stored := l.receipt(f.words[3]); m != nil {
		nanos, _ := strconv.ParseInt(stored, 10, 64)
		// No clock here can step back, so the plan's times are put in on the way.
		shown := l.world.witness.delivered(l.lane, m, time.Unix(0, nanos))
		f.line = strings.Replace(f.line, "."+stored+".", "."+strconv.FormatInt(shown.UnixNano(), 10)+".", 1)
	}
	return true
}

var objectChunks = regexp.MustCompile(`"filter_subject":"\$O\.[^."]+\.C\.(\w+)"`)

// downloadOf returns the table whose object a frame confirms the download of, or nil.
func (l *life) downloadOf(f *frame) *model.Table {
	if !bytes.HasPrefix(f.payload, []byte(`{"type":"io.nats.jetstream.api.v1.consumer_create_response"`)) {
		return nil
	}
	if m := objectChunks.FindSubmatch(f.payload); m != nil {
		if t, found := l.world.producer.objects.Load(string(m[1])); found {
			return t.(*model.Table)
		}
	}
	return nil
}

// restampReply gives a message that is read by its sequence the time that its deliveries have.
func (l *life) restampReply(f *frame) {
	const start = `{"type":"io.nats.jetstream.api.v1.stream_msg_get_response"`
	var reply struct {
		Type    string            `json:"type"`
		Message *server.StoredMsg `json:"message"`
	}
	if !bytes.HasPrefix(f.payload, []byte(start)) || json.Unmarshal(f.payload, &reply) != nil ||
		reply.Message == nil || !strings.HasPrefix(reply.Message.Subject, sandbox.Stream+".") {
		return
	}
	reply.Message.Time = l.world.witness.storedAt(reply.Message.Sequence)
	body, _ := json.Marshal(reply) // it came from JSON
	f.setBody(body)
}

var streamEnds = regexp.MustCompile(`("(?:first|last)_seq":(\d+),"(?:first|last)_ts":)"[^"]*"`)

// restampInfo does the same for the times of the stream's first and last messages.
func (l *life) restampInfo(f *frame) {
	const start = `{"type":"io.nats.jetstream.api.v1.stream_info_response"`
	if !bytes.HasPrefix(f.payload, []byte(start)) || !bytes.Contains(f.payload, []byte(`"name":"`+sandbox.Stream+`"`)) {
		return
	}
	f.setBody(streamEnds.ReplaceAllFunc(bytes.TrimSpace(f.payload), func(end []byte) []byte {
		parts := streamEnds.FindSubmatch(end)
		sequence, _ := strconv.ParseUint(string(parts[2]), 10, 64)
		if at := l.world.witness.storedAt(sequence); !at.IsZero() {
			return fmt.Appendf(nil, "%s%q", parts[1], at.UTC().Format(time.RFC3339Nano))
		}
		return end
	}))
}

func (f *frame) setBody(body []byte) {
	f.words[len(f.words)-1] = strconv.Itoa(len(body))
	f.line, f.payload = strings.Join(f.words, " ")+"\r\n", append(body, "\r\n"...)
}

func (l *life) outgoing(f *frame) bool {
	if !f.is("PUB") {
		return true
	}
	w := l.world
	if strings.HasPrefix(f.words[1], "$JS.API.CONSUMER.RESET.") {
		w.trace.count(rewind)
		w.trace.add(Event{Lane: l.lane, Kind: Note, Table: w.witness.tableOfDurable(f.words[1]), Text: "rewind to the oldest unacked message"})
	}
	m, _ := l.receipt(f.words[1])
	if m == nil {
		return true
	}
	switch body := string(bytes.TrimSpace(f.payload)); {
	case body == "+WPI":
		w.trace.count(inProgress)
		return true
	case strings.HasPrefix(body, "-NAK"):
		return true
	}
	// Anything else, +TERM included, makes the server forget the message.
	points := []plan.Point{plan.BeforeAck}
	if l.setAcked(m.Table, true) {
		points = append(points, plan.BetweenAcks)
	}
	for _, point := range points {
		if fault := w.faults.reach(point, l, m.Table); fault != nil || !l.pass() {
			return false // lost
		}
	}
	w.witness.acking(l.lane, m)
	return true
}

func (l *life) setAcked(t *model.Table, acked bool) (was bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	was, l.acked[t] = l.acked[t], acked
	return was
}
