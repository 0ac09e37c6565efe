package sandbox

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/duckemu"
)

// The emulator's one account. The role owns the schema.
const (
	Account   = "SIMRUN"
	User      = "SIPHON"
	Role      = "SIPHON_ROLE"
	Warehouse = "SIPHON_WH"
	Database  = "SIPHON"
	Schema    = "PUBLIC"
)

// EmulatorOptions are a caller's ways into the emulator. Each may be left out.
type EmulatorOptions struct {
	// Wrap stands between the listeners and the emulator.
	Wrap        func(http.Handler) http.Handler
	OnStatement func(duckemu.Statement)
	// OnLoad gets a count and a checksum of written rows, which are then not stored.
	OnLoad func(duckemu.Load)
	// CommitDelay is how long streamed rows wait for their commit; 0 means a second.
	CommitDelay time.Duration
	// S3 makes stages answer as S3 does, on a second port with TLS. A client trusts it through Env.
	S3 bool
	// CrossCheck is duckemu's option.
	CrossCheck bool
}

// Emulator is an empty Snowflake account on a loopback port, with a key that logs in to it.
type Emulator struct {
	*duckemu.Server
	keyPath string
	port    int
	http    *http.Server
	s3Env   []string
}

// StartEmulator writes a fresh private key in dir, and serves on a free loopback port.
func StartEmulator(dir string, options EmulatorOptions) (_ *Emulator, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	e := &Emulator{keyPath: filepath.Join(dir, "key.p8")}
	key, err := WriteKey(e.keyPath)
	if err != nil {
		return nil, fmt.Errorf("write a private key: %w", err)
	}
	account := duckemu.Options{
		Account: Account, User: User, Role: Role, Warehouse: Warehouse, Database: Database, Schema: Schema,
		PublicKey: key, OnStatement: options.OnStatement, OnLoad: options.OnLoad, CommitDelay: options.CommitDelay, CrossCheck: options.CrossCheck,
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	e.port = listener.Addr().(*net.TCPAddr).Port
	listeners := []net.Listener{listener}
	defer func() {
		if err != nil {
			for _, l := range listeners {
				l.Close()
			}
		}
	}()
	if options.S3 {
		certificatePath := filepath.Join(dir, "s3.crt")
		s3, err := listenTLS(certificatePath)
		if err != nil {
			return nil, fmt.Errorf("listen as S3: %w", err)
		}
		listeners, account.S3Endpoint = append(listeners, s3), s3.Addr().String()
		e.s3Env = []string{
			"SSL_CERT_FILE=" + certificatePath,
			"SSL_CERT_DIR=" + filepath.Join(dir, "absent"), // or the first upload pays for parsing the system's roots
			"SF_OCSP_RESPONSE_CACHE_DIR=" + dir,            // by default the driver creates it in the user's home
		}
	}
	if e.Server, err = duckemu.Open(account); err != nil {
		return nil, fmt.Errorf("open the emulator: %w", err)
	}
	e.http = &http.Server{Handler: e.Server, ReadHeaderTimeout: time.Minute}
	if options.Wrap != nil {
		e.http.Handler = options.Wrap(e.Server)
	}
	for _, l := range listeners {
		go func() { _ = e.http.Serve(l) }() // it returns at Close
	}
	return e, nil
}

// WriteKey writes a fresh private key, and returns its public half.
func WriteKey(path string) (*rsa.PublicKey, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return &key.PublicKey, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)
}

// Env returns the SIPHON_SNOWFLAKE_ variables, and those that S3 needs, each as NAME=value.
func (e *Emulator) Env() []string {
	const prefix = "SIPHON_SNOWFLAKE_"
	return append([]string{
		prefix + "ACCOUNT=" + Account,
		prefix + "USER=" + User,
		prefix + "PRIVATE_KEY_PATH=" + e.keyPath,
		prefix + "ROLE=" + Role,
		prefix + "WAREHOUSE=" + Warehouse,
		prefix + "DATABASE=" + Database,
		prefix + "SCHEMA=" + Schema,
		prefix + "HOST=" + loopback,
		prefix + "PORT=" + strconv.Itoa(e.port),
		prefix + "PROTOCOL=http",
	}, e.s3Env...)
}

// Close stops listening and discards the account.
func (e *Emulator) Close() error { return errors.Join(e.http.Close(), e.Server.Close()) }
