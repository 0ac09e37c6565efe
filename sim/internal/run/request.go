package run

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	strictjson "github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// request is a request of the driver's, read whole so that it can outlive its sender.
type request struct {
	http *http.Request
	body []byte
	// For a statement about one of the plan's tables: the table, and the point before the statement.
	table                     *model.Table
	point                     plan.Point
	isCopy, isRemove, isMerge bool
	streamed                  *streamed // set if it is for Snowpipe Streaming
}

func readRequest(r *http.Request, tables []*model.Table) (*request, error) {
	req := &request{http: r}
	if r.Body != nil {
		defer r.Body.Close()
		var err error
		if req.body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	if req.readStreaming(tables) {
		return req, nil
	}
	if r.Method == http.MethodPut {
		for _, t := range tables {
			if strings.Contains(r.URL.Path, "/"+application+"/"+t.TargetName()+"_") && (req.table == nil || len(t.Name) > len(req.table.Name)) {
				req.table, req.point = t, plan.Upload
			}
		}
		return req, nil
	}
	var query struct {
		SQLText string `json:"sqlText"`
	}
	if r.URL.Path != "/queries/v1/query-request" || strictjson.Unmarshal(req.body, &query) != nil {
		return req, nil // not a statement, so it passes as it is
	}
	verb, _, _ := strings.Cut(query.SQLText, " ")
	if verb == "SELECT" && !strings.HasPrefix(query.SQLText, "SELECT N,") && !strings.Contains(query.SQLText, `, TO_VARCHAR("_SIPHON_VERSION" >= ?`) {
		verb = "SHOW" // neither a look-up nor a correction's read
	}
	req.isRemove, req.isMerge = verb == "REMOVE", verb == "MERGE"
	req.isCopy = verb == "COPY" || req.isMerge && strings.Contains(query.SQLText, "_SIPHON_MERGE")
	req.point = map[string]plan.Point{"INSERT": plan.BeforeWrite, "COPY": plan.BeforeWrite, "MERGE": plan.BeforeWrite, "SELECT": plan.Lookup, "SHOW": plan.Catalog,
		"DESC": plan.Catalog, "DESCRIBE": plan.Catalog, "ALTER": plan.Catalog, "CREATE": plan.Catalog}[verb]
	for _, t := range tables {
		if req.point != "" && strings.Contains(query.SQLText, `".`+quote(t.TargetName())) {
			req.table = t
		}
	}
	return req, nil
}

func (r *request) isWrite() bool { return r.table != nil && r.point == plan.BeforeWrite }

// writer returns the situation that a write reaches by its kind, if any.
func (r *request) writer() string {
	switch {
	case r.streamed != nil && r.streamed.isElastic:
		return streamedElastic
	case r.streamed != nil:
		return streamedNamed
	case r.isMerge && r.isCopy:
		return mergedStaged
	case r.isMerge:
		return mergedBound
	case r.isCopy:
		return copied
	}
	return ""
}

// send returns the whole response.
func (r *request) send(ctx context.Context, transport http.RoundTripper) (*http.Response, error) {
	out := r.http.Clone(ctx)
	out.RequestURI, out.ContentLength, out.Body, out.GetBody = "", int64(len(r.body)), http.NoBody, nil
	if len(r.body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(r.body))
	}
	response, err := transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

// dropLastRow takes a row out of an INSERT, as a table with error logging would. It reports whether any is left.
func (r *request) dropLastRow() bool {
	var query map[string]json.RawMessage
	var binds map[string]map[string]any
	if json.Unmarshal(r.body, &query) != nil || json.Unmarshal(query["bindings"], &binds) != nil {
		return true
	}
	for _, bind := range binds {
		values, _ := bind["value"].([]any)
		if len(values) < 2 {
			return false
		}
		bind["value"] = values[:len(values)-1]
	}
	query["bindings"], _ = json.Marshal(binds) // they came from JSON
	r.body, _ = json.Marshal(query)
	return true
}

// dropLastRecord takes a row out of an uploaded file. An account's files are encrypted, and are left as they are.
func (r *request) dropLastRecord() {
	text := unzstd(r.body)
	if text == nil {
		return
	}
	end, quoted := 0, false
	for i, c := range bytes.TrimSuffix(text, []byte("\n")) {
		if quoted = quoted != (c == '"'); c == '\n' && !quoted {
			end = i + 1
		}
	}
	r.body = toZstd(text[:end])
}

// unzstd returns nil for a body that is not compressed.
func unzstd(body []byte) []byte {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // only an option can fail
	defer decoder.Close()
	text, err := decoder.DecodeAll(body, nil)
	if err != nil {
		return nil
	}
	return text
}

func toZstd(text []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true))
	return encoder.EncodeAll(text, nil)
}

func (r *request) reply(status int, body string) *http.Response {
	return &http.Response{
		StatusCode: status, Status: http.StatusText(status), Request: r.http,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)),
	}
}

func (r *request) noFilesRemoved() *http.Response {
	return r.reply(http.StatusOK, `{"success":true,"data":{"queryResultFormat":"json","total":0,"rowtype":[{"name":"name","type":"text"}],"rowset":[]}}`)
}

func (r *request) noRowsWritten() *http.Response {
	if r.isCopy && !r.isMerge {
		return r.reply(http.StatusOK, `{"success":true,"data":{"queryResultFormat":"json","statementTypeId":13824,"total":1,`+
			`"rowtype":[{"name":"status","type":"text"}],"rowset":[["Copy executed with 0 files processed."]]}}`)
	}
	return r.reply(http.StatusOK, `{"success":true,"data":{"queryResultFormat":"json","statementTypeId":12544,"total":1,`+
		`"rowtype":[{"name":"number of rows inserted","type":"fixed"}],"rowset":[["0"]]}}`)
}

// refusal returns what Snowflake answers under a fault.
func (r *request) refusal(action plan.Action) *http.Response {
	fail := func(number int, state, message string) *http.Response {
		return r.reply(http.StatusOK, fmt.Sprintf(`{"success":false,"code":"%06d","message":%q,"data":{"sqlState":%q}}`, number, message, state))
	}
	switch action {
	case plan.HTTP429:
		return r.reply(http.StatusTooManyRequests, "")
	case plan.SuspendedWarehouse:
		return fail(606, "57P03", "No active warehouse selected in the current session.")
	case plan.ExhaustedQuota:
		return fail(90073, "22000", "Warehouse 'W' cannot be resumed because resource monitor 'M' has exceeded its quota.")
	case plan.ExpireToken:
		return fail(390112, "", "Session token expired.")
	case plan.ExpireSession:
		return fail(390114, "08001", "Authentication token has expired.")
	default:
		return r.reply(http.StatusServiceUnavailable, "")
	}
}
