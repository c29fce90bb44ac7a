# Traefik's dynamic configuration for three replicas of amber-serve.
http:
  routers:
    models:
      rule: PathPrefix(`/v2`)
      middlewares: [retry]
      service: amber
  middlewares:
    # Inference changes nothing, so a request whose replica has died can go to another.
    retry:
      retry:
        attempts: 6
        status: ["502"]
        retryNonIdempotentMethod: true
        maxRequestBodyBytes: 67108864
  services:
    amber:
      loadBalancer:
        healthCheck:
          path: /v2/health/ready
          interval: 500ms
        servers:
          - url: http://127.0.0.1:8101
          - url: http://127.0.0.1:8102
          - url: http://127.0.0.1:8103
