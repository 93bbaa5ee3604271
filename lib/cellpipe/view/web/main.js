// Puts the page together. Each module does one job, named in its first line; state.js is what they share.
import { setUpAddress } from "page/address.js";
import { setUpCell } from "page/cell.js";
import { setUpControls } from "page/controls.js";
import { setUpCorrections } from "page/corrections.js";
import { setUpErrors } from "page/errors.js";
import { setUpHelp } from "page/help.js";
import { setUpKeys } from "page/keys.js";
import { addTab } from "page/lists.js";
import { setUpPlots } from "page/plots.js";
import { setUpRepairs } from "page/repairs.js";
import { setUpReview } from "page/review.js";
import { setUpSaving } from "page/saving.js";
import { setUpScores } from "page/scores.js";
import { setUpTools } from "page/tools.js";
import { setUpTrees } from "page/trees.js";
import { setUpViewer } from "page/viewer.js";

setUpCorrections();
setUpControls();
setUpTools();
setUpHelp();
setUpKeys();

setUpCell();
addTab("forest", "Lineage");
addTab("plots", "Plots");
setUpTrees();
setUpPlots();

setUpReview();
setUpSaving();
setUpRepairs();
setUpErrors();
setUpScores();

setUpAddress();
setUpViewer();
