package duckemu

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/bucket"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
)

// Room for the largest VARCHAR and the largest BINARY in one row.
const requestBytesMax = 1 << 30

// reply is the envelope of every answer. Failures too travel as HTTP 200.
type reply struct {
	Success bool   `json:"success"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	Data    any    `json:"data"`
}

// fields is a JSON object.
type fields map[string]any

func success(data any) reply { return reply{Success: true, Data: data} }

func failure(err error, queryID string) reply {
	e := asError(err)
	return reply{Code: fmt.Sprintf("%06d", e.Number), Message: e.Message, Data: fields{"sqlState": e.SQLState, "queryId": queryID}}
}

func (s *Server) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	for path, handle := range map[string]func(*http.Request) (reply, error){
		"/session/v1/login-request": s.login,
		"/session/token-request":    s.renew,
		"/session/heartbeat":        s.heartbeat,
		"/session":                  s.logout,
		"/queries/v1/query-request": s.queryRequest,
		"/queries/v1/abort-request": s.abort,
	} {
		routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, requestBytesMax)
			answer, err := handle(r)
			if err != nil {
				answer = failure(err, "")
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer) // fails only if the client has gone
		})
	}
	s.addStreamingRoutes(routes)
	return routes
}

func decodeBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return badBody(err)
	}
	return nil
}

func badBody(cause error) error {
	return refusal.BadRequest.New("Bad request; the body is not the JSON expected: %v", cause)
}

// ServeHTTP speaks Snowflake's client protocol and Snowpipe Streaming's, and takes uploads to stages.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, bucket.Root) {
		s.bucket.ServeHTTP(w, r)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// Transport returns a way to the server that uses no socket, whatever host a request names.
// As over a network, a statement goes on, and can commit, after its caller has gone.
func (s *Server) Transport() http.RoundTripper { return transport{s} }

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		var err error
		body, err = io.ReadAll(r.Body)
		if _ = r.Body.Close(); err != nil {
			return nil, err
		}
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	received := r.Clone(r.Context())
	received.Body = io.NopCloser(bytes.NewReader(body))
	answered := make(chan *httptest.ResponseRecorder, 1)
	go func() {
		recorder := httptest.NewRecorder()
		t.handler.ServeHTTP(recorder, received)
		answered <- recorder
	}()
	select {
	case recorder := <-answered:
		response := recorder.Result()
		response.Request = r
		return response, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}
