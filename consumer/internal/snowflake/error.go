package snowflake

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"
)

// Class says what can cure an error.
type Class uint8

// The classes.
const (
	Transient   Class = iota // time
	Setup                    // an operator; also any error that is not known here
	StaleSchema              // reading the table's columns again
	TooLarge                 // a smaller statement
	Data                     // nothing: a value is at fault
	Rejected                 // as Data, but the other rows of the write are in the table
)

// Error is a failed statement or login. It holds no row value.
type Error struct {
	Class   Class
	Number  int // Snowflake's or the driver's; 0 for a network error
	message string
}

func (e *Error) Error() string { return e.message }

// ClassOf returns the class of an error from this package, and Transient for any other.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return Transient
}

const (
	numberNoObject, numberQuota = 2003, 90073

	busyPrefix = "Snowflake answered HTTP "

	numberSessionGone, numberSessionExpired, numberLoginExpired = 390111, 390112, 390114

	// The driver's own numbers, for failed requests and uploads.
	driverNumberMin, driverNumberMax = 260000, 279999
)

// known classes errors by number. SQLSTATE would not do: an exhausted quota shares 22000 with bad data.
// The text of a Data error takes the place of Snowflake's, which quotes the value.
var known = map[int]struct {
	class Class
	text  string
}{
	603: {Transient, ""}, 604: {Transient, ""}, 625: {Transient, ""}, 630: {Transient, ""},
	606:         {Transient, "check snowflake.warehouse, that the role has USAGE on it, and that it resumes by itself"},
	numberQuota: {Transient, "raise the resource monitor's quota"},

	numberSessionGone: {Transient, ""}, numberSessionExpired: {Transient, ""}, numberLoginExpired: {Transient, ""},

	numberNoObject:                     {Setup, "create it (siphon-sf schema generate-snowflake-ddl writes the tables), or grant the role access to it"},
	2043:                               {Setup, "create the database and schema, or grant the role USAGE on them"},
	2057:                               {Setup, "recreate the view"},
	3001:                               {Setup, "grant the role what it lacks, such as SELECT to read or INSERT to write; siphon-sf check lists what the consumer needs"},
	90105:                              {Setup, "set snowflake.database"},
	90106:                              {Setup, "set snowflake.schema"},
	390144:                             {Setup, "check snowflake.account and snowflake.user, that the user's RSA_PUBLIC_KEY matches the private key, and this machine's clock"},
	390186:                             {Setup, "grant the role to the user"},
	390189:                             {Setup, "check the role's name (snowflake.role, or --role), and grant it to the user"},
	390201:                             {Setup, "check snowflake.database, schema and warehouse, and grant the role USAGE on them"},
	gosnowflake.ErrCodeFailedToConnect: {Setup, "check snowflake.account and snowflake.host"},
	gosnowflake.ErrFailedToAuth:        {Setup, "check snowflake.account and snowflake.host"},

	100112: {Transient, ""}, // a file is not on the stage

	904:  {StaleSchema, ""},
	1795: {TooLarge, ""},

	100035: {Data, "a timestamp is not recognized"},
	100038: {Data, "a number is not recognized"},
	100039: {Data, "a number is out of range"},
	100040: {Data, "a date is not recognized"},
	100046: {Data, "a number is out of range"},
	100069: {Data, "a value is not JSON"},
	100071: {Data, "a value cannot be cast"},
	100072: {Data, "a NOT NULL column got a NULL"},
	100074: {Data, "a string is too long"},
	100078: {Data, "a string is too long"},
	100082: {Data, "a value is over the size limit"},
	100108: {Data, "a time is not recognized"},
	100144: {Data, "a string is not UTF-8"},
}

func classify(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, ErrKey) {
		return &Error{Class: Setup, message: err.Error()}
	}
	message := urlParameters.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), "$1")
	sf, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	if !ok {
		return classifyRequest(err, message, 0)
	}
	entry, isKnown := known[sf.Number]
	switch isCompilation := strings.HasPrefix(sf.SQLState, "42") && sf.Number < 100000; {
	case entry.class == Data:
		message = fmt.Sprintf("Snowflake error %06d in query %s: %s", sf.Number, sf.QueryID, entry.text)
	case isKnown && entry.text != "":
		message = strings.TrimSuffix(message, ".") + "; " + entry.text
	case isKnown:
	case sf.Number >= driverNumberMin && sf.Number <= driverNumberMax:
		return classifyRequest(err, message, sf.Number)
	case isCompilation, sf.SQLState == gosnowflake.SQLStateConnectionRejected:
		entry.class = Setup // raised before any value is read, and values are never in a statement's text
	default:
		entry.class = Setup
		message = fmt.Sprintf("Snowflake error %06d (%s); its text may quote a value, so read it in the query history under %s",
			sf.Number, sf.SQLState, sf.QueryID)
	}
	return &Error{entry.class, sf.Number, message}
}

var (
	// The driver gives a reply's status only as text, in one way for those that it would have retried and another for the rest.
	statusText = regexp.MustCompile(`HTTP(?: Status)?: (\d{3})`)
	// A request's parameters differ each time, which would make one trouble look like many.
	urlParameters = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)
)

// classifyRequest classes a request that got no answer from Snowflake's SQL layer.
func classifyRequest(err error, message string, number int) *Error {
	network, isNetwork := errors.AsType[*url.Error](err)
	status := statusText.FindStringSubmatch(message)
	switch {
	case isNetwork:
		if network.Timeout() { // net/http words this in several ways, by which timer it sees first
			message = strings.Replace(message, network.Err.Error(), "no answer in time", 1)
		}
		message += "; " + networkRemedy(network)
	case status == nil:
	case status[1] == "413":
		return &Error{TooLarge, number, message}
	case number == 0: // the driver calls it a timeout, and it is none
		message = busyPrefix + status[1]
	}
	return &Error{Transient, number, message}
}

// doubtsSession reports whether the session may be at fault. A login after each
// refusal would only add to the load of a Snowflake that is busy.
func (e *Error) doubtsSession() bool {
	return e.Class == Setup || e.Class == Transient && e.Number != numberQuota && !strings.HasPrefix(e.message, busyPrefix)
}

// isSessionLost reports whether Snowflake no longer knows the session.
func (e *Error) isSessionLost() bool {
	return e.Number == numberSessionGone || e.Number == numberSessionExpired || e.Number == numberLoginExpired
}
