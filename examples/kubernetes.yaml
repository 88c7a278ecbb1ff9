# Consumers of one topic, and the lake's maintenance. docs/cluster.md explains it.
# The image holds `cp -rL build/ducklake /opt/smew`, on Debian with the libraries that `ldd` lists.
apiVersion: v1
kind: Secret
metadata:
  name: smew
stringData:
  PGPASSWORD: change-me
  SMEW_KAFKA_PASSWORD: change-me
  AWS_ACCESS_KEY_ID: change-me
  AWS_SECRET_ACCESS_KEY: change-me
  AWS_REGION: us-east-1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: smew-events
spec:
  replicas: 6
  selector:
    matchLabels: {app: smew-events}
  template:
    metadata:
      labels: {app: smew-events}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65534}
      containers:
        - name: smew
          image: smew:0.1.0
          command:
            - /opt/smew/smew
            - kafka
            - --brokers=kafka:9093
            - --topic=events
            - --lake=postgresql://smew@catalog/lake
            - --data-path=s3://lake/
            - --flush-size=128MiB
            - --memory-limit=256MiB
            - --http=0.0.0.0:8000
            - --kafka-option=security.protocol=SASL_SSL
            - --kafka-option=sasl.mechanism=PLAIN
            - --kafka-option=sasl.username=smew
          envFrom:
            - secretRef: {name: smew}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 768Mi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: smew-maintain
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 65534}
          containers:
            - name: smew
              image: smew:0.1.0
              command: [/opt/smew/smew, maintain, "--lake=postgresql://smew@catalog/lake", --memory-limit=3GiB]
              envFrom:
                - secretRef: {name: smew}
              resources:
                requests: {cpu: "2", memory: 4Gi}
