package target

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// When a frozen process thaws, the transport may write before any timer has fired, and so send a call
// long after another instance was told that it is absent. These types ask the clock at the last moment.

// punctualConn refuses to write after the deadline of the request that holds it.
type punctualConn struct {
	net.Conn
	deadline atomic.Pointer[time.Time]
}

func dialPunctual(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &punctualConn{Conn: conn}, nil
}

func (c *punctualConn) Write(data []byte) (int, error) {
	if deadline := c.deadline.Load(); deadline != nil && time.Until(*deadline) <= 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return c.Conn.Write(data)
}

// exclusiveConn returns nil for HTTP/2, where requests with different deadlines share the connection.
func exclusiveConn(conn net.Conn) *punctualConn {
	secured, isTLS := conn.(*tls.Conn)
	if isTLS && secured.ConnectionState().NegotiatedProtocol == "h2" {
		return nil
	}
	// A tunnel through an https proxy has two layers.
	for ; isTLS; secured, isTLS = conn.(*tls.Conn) {
		conn = secured.NetConn()
	}
	punctual, _ := conn.(*punctualConn)
	return punctual
}

// punctualBody is the check for HTTP/2, which resets a stream whose body fails.
type punctualBody struct {
	io.ReadCloser
	deadline time.Time
}

func (b punctualBody) Read(into []byte) (int, error) {
	if time.Until(b.deadline) <= 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return b.ReadCloser.Read(into)
}
