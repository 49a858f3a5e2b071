// Command sample is the workload of the end-to-end suite, which can count on no registry.
//
//	sample serve      answers / with $GREETING, and /files/ with the folder /files
//	sample await URL  ends once the URL answers
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "serve":
		log.Fatal(serve())
	case len(args) == 2 && args[0] == "await":
		await(args[1])
	default:
		log.Fatal("usage: sample serve | await URL")
	}
}

func serve() error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, os.Getenv("GREETING")) })
	routes.Handle("GET /files/", http.StripPrefix("/files/", http.FileServer(http.Dir("/files"))))
	return http.ListenAndServe(":8080", routes)
}

func await(url string) {
	client := http.Client{Timeout: 2 * time.Second}
	for ; ; time.Sleep(200 * time.Millisecond) {
		response, err := client.Get(url)
		if err != nil {
			log.Print(err)
			continue
		}
		_ = response.Body.Close()
		log.Printf("%s answered %s", url, response.Status)
		if response.StatusCode == http.StatusOK {
			return
		}
	}
}
