import { METHODS } from './bare-core.js';
import { serve } from './json-lines.js';

serve(METHODS);
