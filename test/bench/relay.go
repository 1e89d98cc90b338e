package main

import (
	"bytes"
	"net"
	"sync"
	"time"
)

// startRelay forwards loopback connections to target as a distant network would: later, but no narrower.
// It works below TLS, so handshakes pay the delay too and each tool keeps its own protocol.
func startRelay(target string, roundTrip time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, target, roundTrip)
		}
	}()
	return listener, nil
}

func relay(client net.Conn, target string, roundTrip time.Duration) {
	defer client.Close()
	time.Sleep(roundTrip) // TCP's own handshake
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() { copyLate(server, client, roundTrip/2) })
	directions.Go(func() { copyLate(client, server, roundTrip/2) })
	directions.Wait()
}

// copyLate delivers what it reads a fixed time later, and then closes the destination.
func copyLate(to, from net.Conn, delay time.Duration) {
	type packet struct {
		due  time.Time
		data []byte
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- packet{time.Now().Add(delay), bytes.Clone(buffer[:n])}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // a closed side ends the other direction, and with that this one
	}
	_ = to.Close()
}
