// A guest for Kubewarden's wasi mode. It does what the request's name says.
package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"
	"unsafe"
)

//go:wasmimport host call
func hostCall(binding, namespace, operation, payload string) uint32

type input struct {
	Request struct {
		Name    string
		Object  json.RawMessage
		Options json.RawMessage
	}
}

func answer(fields map[string]any) {
	json.NewEncoder(os.Stdout).Encode(fields)
}

func main() {
	payload, _ := io.ReadAll(os.Stdin)
	if os.Args[1] == "validate-settings" {
		var settings struct{ Refuse string }
		json.Unmarshal(payload, &settings)
		answer(map[string]any{"valid": settings.Refuse == "", "message": settings.Refuse})
		return
	}

	var in input
	json.Unmarshal(payload, &in)
	switch in.Request.Name {
	case "echo":
		answer(map[string]any{"accepted": true, "mutated_object": in.Request.Object})
	case "surroundings":
		_, readError := os.ReadFile("go.mod")
		_, listError := os.ReadDir("/")
		random := make([]byte, 16)
		rand.Read(random)
		started := time.Now()
		time.Sleep(20 * time.Millisecond)
		answer(map[string]any{"accepted": true, "mutated_object": map[string]any{
			"args": os.Args, "environment": len(os.Environ()), "read": readError == nil, "listed": listError == nil,
			"random": random, "now": started.UnixMilli(), "slept": time.Since(started) >= 20*time.Millisecond,
		}})
	case "host":
		var call struct {
			Namespace, Operation string
			Payload              json.RawMessage
		}
		json.Unmarshal(in.Request.Options, &call)
		status := hostCall("kubewarden", call.Namespace, call.Operation, unsafe.String(&call.Payload[0], len(call.Payload)))
		reply, _ := io.ReadAll(os.Stdin)
		answer(map[string]any{"accepted": status == 0, "message": string(reply)})
	case "panic":
		panic("my own panic")
	case "exit":
		answer(map[string]any{"accepted": true})
		os.Exit(3)
	case "flood":
		for {
			os.Stdout.Write(make([]byte, 1<<16))
		}
	case "bomb":
		for kept := [][]byte{}; ; {
			kept = append(kept, make([]byte, 8<<20))
		}
	case "sleep":
		time.Sleep(time.Hour)
	default:
		fmt.Fprintln(os.Stderr, "judging", in.Request.Name)
		answer(map[string]any{"accepted": false, "message": "Go says no", "code": 403})
	}
}
