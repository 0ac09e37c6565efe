package duckemu

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	strictjson "github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
)

// A client repeats only a request that it is still waiting for, so a session need not remember many.
const requestsKept = 16

// request is a statement that has arrived, kept so that a repeat gets the first one's reply.
type request struct {
	id     string
	cancel context.CancelFunc
	done   chan struct{}
	reply  reply // set before done is closed
}

type queryBody struct {
	SQLText      string              `json:"sqlText"`
	Bindings     map[string]wireBind `json:"bindings"`
	Parameters   fields              `json:"parameters"`
	BindStage    string              `json:"bindStage"`
	AsyncExec    bool                `json:"asyncExec"`
	DescribeOnly bool                `json:"describeOnly"`
}

// check refuses the parts of the protocol that are not modelled.
func (b *queryBody) check() error {
	for name := range b.Parameters {
		if name != "QUERY_TAG" {
			return unsupported("statement parameter " + name)
		}
	}
	if b.AsyncExec || b.DescribeOnly {
		return unsupported("asynchronous or describe-only statements")
	}
	return nil
}

func (c *connection) request(id string) *request {
	if i := slices.IndexFunc(c.requests, func(r *request) bool { return r.id == id }); i >= 0 {
		return c.requests[i]
	}
	return nil
}

func (s *Server) queryRequest(r *http.Request) (reply, error) {
	c, err := s.authenticate(r)
	if err != nil {
		return reply{}, err
	}
	var body queryBody
	if err := strictjson.UnmarshalRead(r.Body, &body); err != nil {
		return reply{}, badBody(err)
	}
	// Only an abort request stops a statement; its client's going does not.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	this := &request{id: r.URL.Query().Get("requestId"), cancel: cancel, done: make(chan struct{})}
	if this.id == "" {
		return reply{}, refusal.BadRequest.New("Bad request; requestId is missing.")
	}
	s.mu.Lock()
	first := c.request(this.id)
	if first == nil {
		c.requests = append(slices.Delete(c.requests, 0, max(0, len(c.requests)+1-requestsKept)), this)
	}
	s.mu.Unlock()
	if first != nil {
		<-first.done
		return first.reply, nil
	}
	defer close(this.done)
	this.reply = s.answer(ctx, c.session, &body, originOf(r))
	return this.reply, nil
}

func originOf(r *http.Request) url.URL {
	origin := url.URL{Scheme: "http", Host: cmp.Or(r.Host, r.URL.Host)}
	if r.TLS != nil {
		origin.Scheme = "https"
	}
	return origin
}

func (s *Server) answer(ctx context.Context, session *session, body *queryBody, origin url.URL) reply {
	queryID := uuid.NewString()
	binds, err := readBinds(body.Bindings)
	if err != nil {
		return failure(err, queryID)
	}
	parameters := session.parameters.Load()
	if parameters.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, parameters.timeout, refusal.Timeout.New(
			"Statement reached its statement or warehouse timeout of %.0f second(s) and was canceled.", parameters.timeout.Seconds()))
		defer cancel()
	}
	if s.options.OnStatement != nil {
		statement := Statement{SQL: body.SQLText, Array: binds.hasArray(), QueryTag: parameters.values["QUERY_TAG"]}
		if tag, found := body.Parameters["QUERY_TAG"].(string); found {
			statement.QueryTag = tag
		}
		for _, b := range binds {
			statement.Binds = append(statement.Binds, b.cells)
		}
		s.options.OnStatement(statement)
	}
	if err := body.check(); err != nil {
		return failure(err, queryID)
	}
	r, err := s.execute(ctx, session, call{sql: body.SQLText, queryID: queryID, binds: binds, bindStage: body.BindStage, origin: origin})
	if err != nil {
		return failure(err, queryID)
	}
	return success(r.wire(queryID, session.parameters.Load()))
}

func (s *Server) abort(r *http.Request) (reply, error) {
	c, err := s.authenticate(r)
	if err != nil {
		return reply{}, err
	}
	var body struct{ RequestID string }
	if err := decodeBody(r, &body); err != nil {
		return reply{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if running := c.request(body.RequestID); running != nil {
		select {
		case <-running.done:
		default:
			running.cancel()
			return success(nil), nil
		}
	}
	return reply{}, refusal.NotRunning.New("Identified SQL statement is not currently executing.")
}
