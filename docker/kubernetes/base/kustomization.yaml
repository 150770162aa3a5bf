# docs/deploy.md has the commands. The Secret `signgloss` is yours to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - scaling.yaml
  - store.yaml
labels:
  - pairs:
      app.kubernetes.io/name: signgloss
    includeSelectors: true
images:
  - name: signgloss
    newTag: cpu
