# From the repository's root: docker build -f deploy/Dockerfile -t usher:0.2.0 .
FROM node:24-slim AS build
WORKDIR /app
COPY . .
# npm ci builds dist. The bundle leaves packages in node_modules, so the production ones go along.
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
ENV NODE_ENV=production
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist/*.js /app/dist/*.json /app/dist/*.cache /app/dist/licenses.txt /app/dist/
RUN ln -s /app/dist/usher.js /usr/local/bin/usher
# A number, so that a kubelet can verify runAsNonRoot, and one that no login has on a node.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["node", "/app/dist/usher.js"]
CMD ["--help"]
