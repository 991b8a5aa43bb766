package kafka

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/eoio/eoio/internal/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startBroker(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	broker := must(kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...))
	t.Cleanup(broker.Close)
	return broker
}

// expectConnect wants success for an empty advice.
func expectConnect(t *testing.T, settings config.Kafka, advice string) {
	t.Helper()
	cluster, err := Connect(t.Context(), settings, nil)
	if err == nil {
		cluster.Close()
	}
	if (err == nil) != (advice == "") || err != nil && (!strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "hunter")) {
		t.Errorf("got %v, want %q", err, advice)
	}
}

func writeFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func selfSigned(t *testing.T) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		return writeFile(t, filepath.Join(t.TempDir(), "file.pem"), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func TestTLS(t *testing.T) {
	cert, key := selfSigned(t)
	strangerCert, strangerKey := selfSigned(t)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(must(os.ReadFile(cert)))
	brokers := startBroker(t, kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted,
	})).ListenAddrs()
	for name, test := range map[string]struct {
		tls    *config.TLS
		advice string
	}{
		"mutual":            {&config.TLS{CAFile: cert, CertFile: cert, KeyFile: key}, ""},
		"unknown authority": {&config.TLS{CAFile: strangerCert}, "not trusted"},
		"other name":        {&config.TLS{CAFile: cert, ServerName: "other"}, "not trusted"},
		"no certificate":    {&config.TLS{CAFile: cert}, "kafka.tls"},
		"wrong certificate": {&config.TLS{CAFile: cert, CertFile: strangerCert, KeyFile: strangerKey}, "kafka.tls"},
		"unmatched pair":    {&config.TLS{CertFile: cert, KeyFile: strangerKey}, "matching pair"},
		"not a certificate": {&config.TLS{CAFile: key}, "holds no certificate"},
		"plain":             {nil, "kafka.tls"},
	} {
		t.Run(name, func(t *testing.T) { expectConnect(t, config.Kafka{Brokers: brokers, TLS: test.tls}, test.advice) })
	}
}

func TestPasswordLogins(t *testing.T) {
	for _, mechanism := range []config.Mechanism{config.Plain, config.ScramSHA256, config.ScramSHA512} {
		t.Run(string(mechanism), func(t *testing.T) {
			t.Parallel()
			brokers := startBroker(t, kfake.EnableSASL(), kfake.Superuser(string(mechanism), "eoio", "hunter2")).ListenAddrs()
			for password, advice := range map[string]string{"hunter2": "", "hunter3": "kafka.sasl"} {
				expectConnect(t, config.Kafka{Brokers: brokers, SASL: &config.SASL{Mechanism: mechanism, Username: "eoio", Password: password}}, advice)
			}
			expectConnect(t, config.Kafka{Brokers: brokers}, "kafka.sasl")
		})
	}
}

// The embedded broker has no OAUTHBEARER, so this looks at what would be sent.
func TestOAuthTokens(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret != "hunter2" {
			http.Error(w, `{"error": "invalid_client", "error_description": "hunter3 is wrong"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"access_token": "issued", "token_type": "bearer"}`)
	}))
	defer issuer.Close()
	file := writeFile(t, filepath.Join(t.TempDir(), "token"), []byte("old"))
	for token, login := range map[string]config.SASL{
		"fixed": {Token: "fixed"}, "renewed": {TokenFile: file}, "issued": {TokenURL: issuer.URL, ClientID: "eoio", ClientSecret: "hunter2"},
	} {
		login.Mechanism = config.OAuthBearer
		mechanism := must(loginMechanism(&login))
		writeFile(t, file, []byte("renewed\n"))
		if _, sent, err := mechanism.Authenticate(t.Context(), ""); err != nil || !strings.Contains(string(sent), "auth=Bearer "+token+"\x01") {
			t.Errorf("sent %q, %v; want token %s", sent, err, token)
		}
	}
	refused := must(loginMechanism(&config.SASL{Mechanism: config.OAuthBearer, TokenURL: issuer.URL, ClientID: "eoio", ClientSecret: "hunter3"}))
	_, _, err := refused.Authenticate(t.Context(), "")
	if message := fmt.Sprint(Explain(err)); !strings.Contains(message, "answered 401") || strings.Contains(message, "hunter") {
		t.Errorf("a refused client gives %q", message)
	}
}

// misadvertised is a listener that claims another address.
type misadvertised struct {
	net.Listener
	claimed net.Addr
}

func (l misadvertised) Addr() net.Addr { return l.claimed }

func TestUnreachableBrokers(t *testing.T) {
	alive := startBroker(t).ListenAddrs()[0]
	hidden, closed := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	closed.Close()
	dead := closed.Addr().String()
	startBroker(t, kfake.ListenFn(func(_, _ string) (net.Listener, error) { return misadvertised{hidden, closed.Addr()}, nil }))

	expectConnect(t, config.Kafka{Brokers: []string{dead}}, "no broker can be reached")
	expectConnect(t, config.Kafka{Brokers: []string{dead, alive}}, "")
	expectConnect(t, config.Kafka{Brokers: []string{hidden.Addr().String()}}, "advertised.listeners")
}

// A proxy or a load balancer takes the connection for a broker that is down, and then closes it.
func TestPassesOverABrokerThatHangsUp(t *testing.T) {
	proxy := must(net.Listen("tcp", "127.0.0.1:0"))
	defer proxy.Close()
	go func() {
		for conn, err := proxy.Accept(); err == nil; conn, err = proxy.Accept() {
			_, _ = conn.Read(make([]byte, 1024))
			_ = conn.Close()
		}
	}()
	brokers := append([]string{proxy.Addr().String()}, startBroker(t).ListenAddrs()...)
	// The client picks its first broker at random.
	for range 12 {
		expectConnect(t, config.Kafka{Brokers: brokers}, "")
	}
}
