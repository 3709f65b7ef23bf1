export { LEVELS, repositoryFiles, type Level } from './repository.ts';
export { writeRepository } from './write.ts';
