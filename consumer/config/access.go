package config

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var cloudBucket = madeOf(`\w.-`, 255)

// setting is a key of a block, and its value.
type setting struct{ key, value string }

func (l *loader) checkLogin(q Queueing, path string) {
	var first string
	if strings.Contains(q.URL, "@") {
		first = "the credentials in url" // which the client would prefer without a word
	}
	for _, s := range []setting{{"username", q.Username}, {"token", q.Token}, {"credentials_file", q.CredentialsFile}, {"nkey_seed_file", q.NKeySeedFile}} {
		if s.value != "" && first != "" {
			l.reject(join(path, s.key), "is a second way to log in, beside %s; keep one", first)
		} else if s.value != "" {
			first = s.key
		}
	}
	l.checkNeeds(path, setting{"password", q.Password}, setting{"username", q.Username})
	l.checkReadable(path, setting{"credentials_file", q.CredentialsFile}, setting{"nkey_seed_file", q.NKeySeedFile})
}

func (l *loader) checkTLS(t TLS, path string) {
	certificate, key := setting{"client_cert_path", t.ClientCertPath}, setting{"client_key_path", t.ClientKeyPath}
	l.checkNeeds(path, certificate, key)
	l.checkNeeds(path, key, certificate)
	l.checkReadable(path, setting{"ca_cert_path", t.CACertPath}, certificate, key)
}

func (l *loader) checkStore(s ObjectStorage, path string) {
	if l.failed[path+".type"] {
		return
	}
	id, secret := setting{"access_key_id", s.AccessKeyID}, setting{"secret_access_key", s.SecretAccessKey}
	endpoint, file := setting{"endpoint", s.Endpoint}, setting{"credentials_file", s.CredentialsFile}
	all := []setting{endpoint, file, {"region", s.Region}, id, secret}
	used := map[StoreType][]setting{StoreS3: all, StoreGCS: {endpoint, file}}[s.Type]
	for _, key := range all {
		if key.value != "" && !slices.Contains(used, key) {
			l.reject(join(path, key.key), "means nothing to a store of type %s; remove it, or change the type", s.Type)
		}
	}
	switch {
	case s.Type == StoreNATS && !natsName(s.BucketName):
		l.reject(path+".bucket_name", "cannot name a NATS bucket; use letters, digits, _ and -")
	case s.Type != StoreFile && !cloudBucket(s.BucketName):
		l.reject(path+".bucket_name", "is not a bucket; write its name alone, and any path as prefix")
	case s.Type == StoreFile && s.Prefix != "" && !filepath.IsLocal(s.Prefix):
		l.reject(path+".prefix", "leaves the folder; write a path inside bucket_name")
	}
	if u, err := url.Parse(s.Endpoint); s.Endpoint != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http") {
		l.reject(path+".endpoint", "is not a store's address; write https://HOST:PORT, without credentials")
	}
	l.checkNeeds(path, id, secret)
	l.checkNeeds(path, secret, id)
	if id.value != "" && file.value != "" {
		l.reject(path+".credentials_file", "is a second way to log in, beside access_key_id; keep one")
	}
	l.checkReadable(path, file)
}

func (l *loader) checkNeeds(block string, s, needed setting) {
	if s.value != "" && needed.value == "" && !l.failed[join(block, needed.key)] {
		l.reject(join(block, s.key), "has no %s; add one", needed.key)
	}
}

// checkReadable quotes no path: the secret itself may have been written in its place.
func (l *loader) checkReadable(block string, files ...setting) {
	for _, file := range files {
		if file.value == "" || !l.opensFiles {
			continue
		}
		_, err := os.ReadFile(file.value)
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			l.reject(join(block, file.key), "cannot be read: %v; give the path of a file that this user may read", failed.Err)
		}
	}
}
