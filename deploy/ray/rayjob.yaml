# The scale test on Kubernetes, under the KubeRay operator 1.5.1 or later. See docs/scale.md.
#
#   docker build --file deploy/Dockerfile --tag bsemu:0.1.0 .     # and push it to where your nodes pull from
#   kubectl create configmap bsemu-scale --from-file=deploy/ray/scale.py
#   kubectl apply --filename deploy/ray/rayjob.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bsemu-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: bsemu-scale
spec:
  entrypoint: python /scale/scale.py --stations 90000 1000000 --hosts 4 8 --out /results/scale
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: &image bsemu:0.1.0
          # With the image's ray_bootstrap_config.yaml, the first two keep Ray from calling out.
          env: &environment
            - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
            - { name: RAY_USAGE_STATS_REPORT_URL, value: "" }
            - { name: RAY_worker_niceness, value: "0" }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
  rayClusterSpec:
    # The operator makes the token, gives it to every pod, and uses it when it asks for the job's status.
    authOptions: { mode: token }
    rayVersion: "2.61.0" # The image's. The operator refuses authOptions without it.
    headGroupSpec:
      # The head runs the clock, and no host.
      rayStartParams: { num-cpus: "0", object-store-memory: "400000000", node-ip-address: $POD_IP }
      template:
        spec:
          securityContext: { runAsNonRoot: true, fsGroup: 10001 }
          containers:
            - name: head
              image: *image
              env: *environment
              resources:
                requests: { cpu: "1", memory: 6Gi }
                limits: { memory: 6Gi }
              # The operator's own probes need wget, which the image lacks.
              readinessProbe: &head-answers
                httpGet: { path: /api/gcs_healthz, port: 8265 }
              livenessProbe: { <<: *head-answers, initialDelaySeconds: 60, failureThreshold: 12 }
              volumeMounts:
                - { name: results, mountPath: /results }
                - { name: scale, mountPath: /scale }
          volumes:
            - name: results
              persistentVolumeClaim: { claimName: bsemu-results }
            - name: scale
              configMap: { name: bsemu-scale }
    workerGroupSpecs:
      - groupName: hosts
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: { num-cpus: "2", object-store-memory: "400000000", node-ip-address: $POD_IP }
        template:
          spec:
            securityContext: { runAsNonRoot: true }
            containers:
              - name: worker
                image: *image
                env: *environment
                resources:
                  requests: { cpu: "2", memory: 4Gi }
                  limits: { memory: 4Gi }
                readinessProbe: &raylet-runs
                  exec:
                    command: [sh, -c, "grep -qsx raylet /proc/[0-9]*/comm"]
                livenessProbe: { <<: *raylet-runs, initialDelaySeconds: 60, failureThreshold: 12 }
